"""Read the whole topic again, for a rescore, a rebuild or an upgrade."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

import uvloop
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.topics import Topics, open_topics
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.store.keys import NO_KEY
from fairstars.store.layout import REVIEW
from fairstars.store.stored_settings import StoredSettings
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.offsets import Span
from fairstars.store.writing.writer import Writer
from streams.kafka.source import Source
from streams.pipeline.agent import Delivery
from streams.pipeline.checkpoint import Checkpoint
from streams.pipeline.startup import open_agent
from streams.retry import retry_async

Progress = Callable[[int, int], object]

_NEAR = 20_000  # records behind the workers at which the switch is made
_CATCH_UPS = 10


def replay_for_upgrade(settings: Settings, model: Model, progress: Progress) -> None:
    """Reviews that Kafka no longer holds keep what the earlier format knew of them."""
    writer = Writer(Database(settings), RatingSettings.of(settings, model))
    stored, left = writer.stored, replay_topic(model, writer, progress)
    update_begun(writer, stored, upgrade=None, replaying=bool(left) and not stored.kept_generation)


def update_begun(writer: Writer, begun: StoredSettings, **changes: Any) -> None:
    def change(stored: StoredSettings) -> StoredSettings:
        if (stored.generation, stored.newest) != (begun.generation, begun.newest):
            raise FairstarsError("another rescore or rebuild has changed the store; this one stops")
        return replace(stored, **changes)

    writer.update(change)


def replay_topic(model: Model, workers: Writer, progress: Progress) -> int:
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
                await retry_async(save)
                total = sum(source.ends.values())
                progress(min(total, sum(source.acknowledged.values())), total)

        # Staying behind the old workers means that theirs is never a review's last scored event.
        for _ in range(_CATCH_UPS if stored.earlier else 0):
            await reach(topics.committed(settings.group))
            live = sum(topics.committed(settings.group).values())
            if live - sum(source.acknowledged.values()) < _NEAR:
                break
        update_begun(workers, stored, earlier=[])
        await reach(ends := topics.ends(settings.topic))
        await survey.look()
        for job in jobs:
            job.cancel()
    return ends


async def _deliveries(source: Source) -> AsyncIterator[Delivery]:
    while True:
        batch = await source.poll()
        yield batch, functools.partial(source.acknowledge, batch)
