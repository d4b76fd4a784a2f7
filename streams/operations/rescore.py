"""Move the store to other settings, scoring the whole topic again if the model has changed."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.topic_state import ACCEPTING, Ledger
from fairstars.kafka.topics import open_topics
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.keys import BUCKETS
from fairstars.store.progress import site_totals, stored_offsets
from fairstars.store.stored_settings import NamedSettings, StoredSettings, update_settings
from fairstars.store.writing.recompute import BucketJob, recalibrate, revised
from fairstars.store.writing.sweep import drain_businesses, settle, settle_users
from fairstars.store.writing.writer import Writer
from streams.operations.partitions import read_spread, records_in
from streams.operations.processes import Processes, default_count
from streams.pipeline.checkpoint import Checkpoint
from streams.pipeline.ratings_feed import RatingsFeed
from streams.pipeline.replay import Progress, count_unreached, replay_topic, update_begun


def begin(database: Database, settings: RatingSettings, *, rebuild: bool) -> StoredSettings:
    """Make these the store's settings, if they are not. Another model starts a generation."""
    named, lacking = NamedSettings.of(settings), _lacks_records(database)

    def change(stored: StoredSettings) -> StoredSettings:
        if stored.upgrade:
            raise FairstarsError(
                "workers are upgrading the store: wait until `status` is past that"
            )
        if rebuild:
            replace(stored, earlier=[]).generation_of(
                settings._replace(mapping=stored.newest.mapping)
            )
        old = stored.settings
        if old != settings:
            allowed = [(stored.generation, stored.newest), *stored.earlier]
            earlier = [each for each in allowed if each[1].read() != settings]
            stored = replace(revised(stored, named), earlier=earlier)
            stored = replace(stored, previous_calibration=None)  # That may be the right one now.
        reread = (old.model, old.mapping) != (settings.model, settings.mapping)
        if reread or ((rebuild or lacking) and not stored.replaying):
            generation = stored.generation + 1
            return replace(stored, generation=generation, kept_generation=None, replaying=True)
        return stored

    return update_settings(database, StoredSettings(named), change)


def _lacks_records(database: Database) -> bool:
    """Whether the store is empty, or has lost what the workers gave it."""
    with open_topics(database.settings) as topics:
        topics.ensure()
        committed = topics.committed(database.settings.group)
        held = stored_offsets(database, topics.partitions(database.settings.topic))
    empty = not (any(held.values()) or site_totals(database).reviews)
    return empty or any(held[p] < at for p, at in committed.items())


def finish(
    settings: Settings,
    model: Model,
    stored: StoredSettings,
    progress: Progress,
    count: int | None = None,
) -> None:
    """Carry what was begun to its end, in `count` processes. After a crash, it resumes."""
    writer, left = Writer(Database(settings), stored.settings), 0
    writer.update(lambda now: now)
    with Processes(count or _default_count(writer.database, stored)) as processes:

        def spread(job: BucketJob) -> list[Any]:
            return processes.over_store(writer, job, processes.split(BUCKETS))

        if stored.replaying:
            ends = replay_topic(writer, partial(read_spread, processes, model, writer, progress))
            left = sum(spread(partial(count_unreached, stored.generation)))
        recalibrate(writer, spread=spread)
        if stored.replaying:
            Checkpoint(writer, stored.generation).forget(ends)
        update_begun(writer, stored, earlier=[], replaying=bool(left))
        with closing(RatingsFeed(writer.database)) as feed:
            feed.look()
            if processes.count > 1:
                spread(settle_users)
                spread(_announce)
            settle(writer, feed.announce)
    if left:
        raise FairstarsError(
            f"{left:,} reviews keep their old scores, because {settings.topic} no longer holds "
            "them, this mapping does not read them, or they need FAIRSTARS_REGISTRY_URL. Publish "
            "them again, and repeat this command."
        )
    with open_topics(settings) as topics:
        if stored.replaying and (missing := Ledger(writer.database).missing(topics)):
            raise FairstarsError(f"the replay has ended, but {'; '.join(missing)}: {ACCEPTING}")


def _default_count(database: Database, stored: StoredSettings) -> int:
    if not stored.replaying:  # Rows cost a fraction of what their reviews do.
        return default_count(database, site_totals(database).reviews // 4)
    with open_topics(database.settings) as topics:
        return default_count(database, records_in(topics))


def _announce(writer: Writer, buckets: Sequence[int], progress: Callable[[int], object]) -> None:
    with closing(RatingsFeed(writer.database)) as feed:
        feed.look()
        now = writer.database.now()
        while drained := drain_businesses(writer, buckets, now, feed.announce):
            progress(drained)
