"""Score the whole topic again beside the workers, as a new generation of the store."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable

import uvloop
from fairstars.store.rules import StoredRule, change_rule, claim_rule
from fairstars.store.writer import Span, Writer, chunk
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.model import Model
from fairstars.ratings import Rule
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.topics import Topics, open_topics
from streams.agent import Delivery
from streams.assembly import open_agent
from streams.source import Source

Progress = Callable[[int, int], object]

_NEAR = 20_000  # records behind the workers at which the switch is made
_CATCH_UPS = 10


def begin(database: Database, rule: Rule, *, rebuild: bool) -> StoredRule | None:
    """Start a generation, or find the unfinished one. None if a rescore has nothing to do."""
    stored = claim_rule(database, rule)
    if stored.rule == rule and stored.replaying:
        return stored
    if rebuild:
        replace(stored, earlier={}).generation_of(rule)
    elif stored.rule == rule:
        return None
    allowed = stored.earlier | {stored.generation: stored.rule}
    earlier = {generation: each for generation, each in allowed.items() if each != rule}
    started = replace(
        stored, generation=stored.generation + 1, rule=rule, earlier=earlier, replaying=True
    )
    return change_rule(database, stored, started)


def replay(settings: Settings, model: Model, stored: StoredRule, progress: Progress) -> None:
    """Carry a begun generation to its end. After a crash, it goes on from its last commit."""
    database, name = Database(settings), f"replay-{stored.generation}"
    writer = Writer(database, stored.rule, reader=name)
    with open_topics(settings) as topics:
        topics.ensure()
        stored, ends = uvloop.run(_replay(model, writer, stored, topics, name, progress))
        committed = topics.committed(settings.group)
    writer.settle()
    # After a flush, this saves the workers from replaying the same records once more.
    spans = [Span(p, 0, min(end, committed.get(p, 0))) for p, end in ends.items()]
    Writer(database, stored.rule).write([chunk([], [], span) for span in spans])
    if left := sum(record.generation < stored.generation for _, record in database.live_records()):
        raise FairstarsError(
            f"{left:,} reviews keep their old scores, because {settings.topic} no longer holds "
            "them or they need FAIRSTARS_REGISTRY_URL. Publish them again, and repeat this command."
        )
    writer.forget_offsets(ends)
    change_rule(database, stored, replace(stored, replaying=False))


async def _replay(
    model: Model, writer: Writer, stored: StoredRule, topics: Topics, name: str, progress: Progress
) -> tuple[StoredRule, dict[int, int]]:
    settings = topics.settings
    partitions = topics.partitions(settings.topic)
    group = f"{settings.group}-{name}"
    async with (
        open_agent(settings, model, writer, group, partitions) as (source, agent),
        asyncio.TaskGroup() as tasks,
    ):
        source.raise_limits(dict.fromkeys(partitions, 0))
        processing = tasks.create_task(agent.process(_deliveries(source)))

        async def reach(offsets: dict[int, int]) -> None:
            limits = {partition: offsets.get(partition, 0) for partition in partitions}
            source.raise_limits(limits)
            total = sum(topics.ends(settings.topic).values())
            while any(source.acknowledged.get(p, -1) < limit for p, limit in limits.items()):
                await asyncio.sleep(0.2)
                await source.commit()
                progress(min(total, sum(source.acknowledged.values())), total)

        # Staying behind the old workers means that theirs is never a review's last scored event.
        for _ in range(_CATCH_UPS if stored.earlier else 0):
            await reach(topics.committed(settings.group))
            live = sum(topics.committed(settings.group).values())
            if live - sum(source.acknowledged.values()) < _NEAR:
                break
        stored = change_rule(writer.database, stored, replace(stored, earlier={}))
        await reach(ends := topics.ends(settings.topic))
        processing.cancel()
    return stored, ends


async def _deliveries(source: Source) -> AsyncIterator[Delivery]:
    while True:
        batch = await source.poll()
        yield batch, functools.partial(source.acknowledge, batch)
