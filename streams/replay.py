"""Move the store to other settings, scoring the whole topic again if the model has changed."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from typing import Any

import uvloop
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.store.keys import NO_KEY
from fairstars.store.layout import REVIEW
from fairstars.store.progress import stored_offsets
from fairstars.store.stored_settings import NamedSettings, StoredSettings, update_settings
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.offsets import Span
from fairstars.store.writing.recompute import recalibrate
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.writer import Writer
from fairstars.topic_state import ACCEPTING, Ledger
from fairstars.topics import Topics, open_topics
from streams.agent import Delivery
from streams.assembly import open_agent
from streams.checkpoint import Checkpoint
from streams.ratings_feed import RatingsFeed
from streams.retry import persist_async
from streams.source import Source

Progress = Callable[[int, int], object]

_NEAR = 20_000  # records behind the workers at which the switch is made
_CATCH_UPS = 10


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
    left = _replay_topic(model, writer, progress) if stored.replaying else 0
    recalibrate(writer)
    _update(writer, stored, earlier=[], replaying=bool(left))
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


def replay_for_upgrade(settings: Settings, model: Model, progress: Progress) -> None:
    """Reviews that Kafka no longer holds keep what the earlier format knew of them."""
    writer = Writer(Database(settings), RatingSettings.of(settings, model))
    stored, left = writer.stored, _replay_topic(model, writer, progress)
    _update(writer, stored, upgrade=None, replaying=bool(left) and not stored.kept_generation)


def _update(writer: Writer, begun: StoredSettings, **changes: Any) -> None:
    def change(stored: StoredSettings) -> StoredSettings:
        if (stored.generation, stored.newest) != (begun.generation, begun.newest):
            raise FairstarsError("another rescore or rebuild has changed the store; this one stops")
        return replace(stored, **changes)

    writer.update(change)


def _replay_topic(model: Model, workers: Writer, progress: Progress) -> int:
    """Returns how many reviews it did not reach. It needs only a worker's rights."""
    database, stored = workers.database, workers.stored
    name = f"replay-{stored.generation}"
    checkpoint = Checkpoint(Writer(database, stored.settings, reader=name), name)
    with open_topics(database.settings) as topics:
        topics.ensure()
        ends = uvloop.run(_replay(model, workers, checkpoint, stored, topics, progress))
        committed = topics.committed(database.settings.group)
    # After a flush, this saves the workers from replaying the same records once more.
    spans = [Span(p, 0, min(end, committed.get(p, 0))) for p, end in ends.items()]
    workers.write(Changes.of([], []), spans)
    left, total = set(), sum(ends.values())
    for page in pages(database.all_rows("review"), 20_000):
        progress(total, total)
        heads = ((key, REVIEW.one(row.head)) for key, row in page)
        left |= {k for k, h in heads if h.generation < stored.generation and h.business != NO_KEY}
    checkpoint.forget(ends)
    return len(left)


async def _replay(
    model: Model,
    workers: Writer,
    checkpoint: Checkpoint,
    stored: StoredSettings,
    topics: Topics,
    progress: Progress,
) -> dict[int, int]:
    settings = topics.settings
    async with (
        open_agent(settings, model, workers, checkpoint.writer) as (source, agent, survey),
        asyncio.TaskGroup() as tasks,
    ):
        topic_id = source.topic_id
        source.raise_limits({})
        source.assign(checkpoint.load(topic_id, source.ends))
        jobs = [tasks.create_task(j) for j in (agent.process(_deliveries(source)), survey.run())]

        async def save() -> None:
            source.heard_at = time.monotonic()
            await asyncio.to_thread(checkpoint.save, topic_id, dict(source.acknowledged))

        async def reach(limits: dict[int, int]) -> None:
            began = time.monotonic()
            source.raise_limits(limits)
            if added := limits.keys() - source.acknowledged.keys():
                source.assign(dict.fromkeys(added, 0) | source.acknowledged)
            while any(source.acknowledged[p] < limit for p, limit in limits.items()):
                await asyncio.sleep(0.2)
                shorter = any(source.ends.get(p, 0) < limit for p, limit in limits.items())
                if source.topic_id != topic_id or (shorter and survey.looked_at > began):
                    raise FairstarsError(
                        f"{settings.topic} was made anew or cut short: repeat this command"
                    )
                await persist_async(save)
                total = sum(source.ends.values())
                progress(min(total, sum(source.acknowledged.values())), total)

        # Staying behind the old workers means that theirs is never a review's last scored event.
        for _ in range(_CATCH_UPS if stored.earlier else 0):
            await reach(topics.committed(settings.group))
            live = sum(topics.committed(settings.group).values())
            if live - sum(source.acknowledged.values()) < _NEAR:
                break
        _update(workers, stored, earlier=[])
        await reach(ends := topics.ends(settings.topic))
        await survey.look()
        for job in jobs:
            job.cancel()
    return ends


async def _deliveries(source: Source) -> AsyncIterator[Delivery]:
    while True:
        batch = await source.poll()
        yield batch, functools.partial(source.acknowledge, batch)
