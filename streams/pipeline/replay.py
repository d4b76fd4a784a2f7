"""Read the whole topic again, for a rescore, a rebuild or an upgrade."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import uvloop
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.topics import open_topics
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.store.keys import BUCKETS
from fairstars.store.layout import REVIEW
from fairstars.store.stored_settings import StoredSettings
from fairstars.store.writing.arrays import read_states
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.offsets import Span
from fairstars.store.writing.writer import Writer
from streams.kafka.source import Source
from streams.pipeline.agent import Delivery
from streams.pipeline.checkpoint import Checkpoint
from streams.pipeline.startup import open_agent
from streams.retry import retry_async

Progress = Callable[..., object]  # takes the records done, and their total
Offsets = dict[int, int]

_NEAR = 20_000  # records behind the workers at which the switch is made
_CATCH_UPS = 10


class Replay(NamedTuple):
    """The generation that is being written, and the topic that its offsets count in."""

    generation: int
    topic_id: str


def replay_for_upgrade(settings: Settings, model: Model, progress: Progress) -> None:
    """Reviews that Kafka no longer holds keep what the earlier format knew of them."""
    writer = Writer(Database(settings), RatingSettings.of(settings, model))
    stored = writer.stored
    ends = replay_topic(writer, functools.partial(read_stages, model, writer, progress))
    left = count_unreached(stored.generation, writer, BUCKETS, progress)
    Checkpoint(writer, stored.generation).forget(ends)
    update_begun(writer, stored, upgrade=None, replaying=bool(left) and not stored.kept_generation)


def update_begun(writer: Writer, begun: StoredSettings, **changes: Any) -> None:
    def change(stored: StoredSettings) -> StoredSettings:
        if (stored.generation, stored.newest) != (begun.generation, begun.newest):
            raise FairstarsError("another rescore or rebuild has changed the store; this one stops")
        return replace(stored, **changes)

    writer.update(change)


def replay_topic(workers: Writer, read: Callable[[Replay, Iterable[Offsets]], object]) -> Offsets:
    """Have `read` bring the topic to each stage in turn. It needs only a worker's rights.

    Returns where it ended. The checkpoint is left for the caller to forget.
    """
    settings, stored, ends = workers.database.settings, workers.stored, Offsets()

    def stages() -> Iterator[Offsets]:
        # Staying behind the old workers means that theirs is never a review's last scored event.
        for _ in range(_CATCH_UPS if stored.earlier else 0):
            yield (reached := topics.committed(settings.group))
            if sum(topics.committed(settings.group).values()) - sum(reached.values()) < _NEAR:
                break
        update_begun(workers, stored, earlier=[])
        ends.update(topics.ends(settings.topic))
        yield ends

    with open_topics(settings) as topics:
        topics.ensure()
        read(Replay(stored.generation, topics.id(settings.topic)), stages())
        committed = topics.committed(settings.group)
    # After a flush, this saves the workers from replaying the same records once more.
    spans = [Span(p, 0, min(end, committed.get(p, 0))) for p, end in ends.items()]
    workers.write(Changes.of([], []), spans)
    return ends


def count_unreached(
    generation: int, writer: Writer, buckets: Sequence[int], progress: Callable[[int], object]
) -> int:
    """How many reviews are still of an earlier generation."""
    left = set()
    for page in pages(writer.database.all_rows("review", buckets), 20_000):
        states = read_states(REVIEW, [row.state for _, row in page])
        old = (states["generation"] < generation) & (states["business"] != b"")
        left |= {page[at][0] for at in old.nonzero()[0]}
        progress(len(page))
    return len(left)


def read_stages(
    model: Model, workers: Writer, progress: Progress, replay: Replay, stages: Iterable[Offsets]
) -> None:
    """Score, store and publish the partitions that each stage names, from their checkpoints."""
    uvloop.run(_read_stages(model, workers, progress, replay, stages))


async def _read_stages(
    model: Model, workers: Writer, progress: Progress, replay: Replay, stages: Iterable[Offsets]
) -> None:
    settings, topic_id = workers.database.settings, replay.topic_id
    checkpoint = Checkpoint(workers, replay.generation)
    async with (
        open_agent(settings, model, workers, checkpoint.writer) as (source, agent, survey),
        asyncio.TaskGroup() as tasks,
    ):
        jobs = [tasks.create_task(j) for j in (agent.process(_deliveries(source)), survey.run())]

        async def save() -> None:
            source.heard_at = time.monotonic()
            await asyncio.to_thread(checkpoint.save, topic_id, dict(source.acknowledged))

        for limits in stages:
            began = time.monotonic()
            source.raise_limits(limits)
            if added := limits.keys() - source.acknowledged.keys():
                source.assign(checkpoint.load(topic_id, added) | source.acknowledged)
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
        await retry_async(save)
        await survey.look()
        for job in jobs:
            job.cancel()


async def _deliveries(source: Source) -> AsyncIterator[Delivery]:
    while True:
        batch = await source.poll()
        yield batch, functools.partial(source.acknowledge, batch)
