"""Move the store to other settings, scoring the whole topic again if the model has changed."""

from contextlib import closing

from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.topic_state import ACCEPTING, Ledger
from fairstars.kafka.topics import open_topics
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.progress import stored_offsets
from fairstars.store.stored_settings import NamedSettings, StoredSettings, update_settings
from fairstars.store.writing.recompute import recalibrate
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.writer import Writer
from streams.pipeline.ratings_feed import RatingsFeed
from streams.pipeline.replay import Progress, replay_topic, update_begun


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
            stored = replace(stored, newest=named, earlier=earlier, revision=stored.revision + 1)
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
    return not any(held.values()) or any(held[p] < at for p, at in committed.items())


def finish(settings: Settings, model: Model, stored: StoredSettings, progress: Progress) -> None:
    """Carry what was begun to its end. After a crash, it goes on from its checkpoint."""
    writer = Writer(Database(settings), stored.settings)
    writer.update(lambda now: now)
    left = replay_topic(model, writer, progress) if stored.replaying else 0
    recalibrate(writer)
    update_begun(writer, stored, earlier=[], replaying=bool(left))
    with closing(RatingsFeed(writer.database)) as feed:
        feed.look()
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
