"""Score the whole topic again beside the workers, as a new generation of the store."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable

import uvloop
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.model import Model
from fairstars.ratings import Rule
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.progress import stored_offsets
from fairstars.store.rules import StoredRule, change_rule, claim_rule
from fairstars.store.writer import Span, Writer, chunk
from fairstars.topic_state import ACCEPTING, Ledger
from fairstars.topics import Topics, open_topics
from streams.agent import Delivery
from streams.assembly import open_agent
from streams.checkpoint import Checkpoint
from streams.retry import persist_async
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
    elif stored.rule == rule and not _lacks_records(database):
        return None
    allowed = stored.earlier | {stored.generation: stored.rule}
    earlier = {generation: each for generation, each in allowed.items() if each != rule}
    started = replace(
        stored, generation=stored.generation + 1, rule=rule, earlier=earlier, replaying=True
    )
    return change_rule(database, stored, started)


def _lacks_records(database: Database) -> bool:
    """Whether the store is empty, or has lost what the workers gave it."""
    with open_topics(database.settings) as topics:
        topics.ensure()
        committed = topics.committed(database.settings.group)
        held = stored_offsets(database, topics.partitions(database.settings.topic))
    return not any(held.values()) or any(held[p] < at for p, at in committed.items())


def replay(settings: Settings, model: Model, stored: StoredRule, progress: Progress) -> None:
    """Carry a begun generation to its end. After a crash, it goes on from its checkpoint.

    It needs only a worker's rights, and may run in any thread.
    """
    database, name = Database(settings), f"replay-{stored.generation}"
    workers, writer = Writer(database, stored.rule), Writer(database, stored.rule, reader=name)
    checkpoint = Checkpoint(writer, name)
    with open_topics(settings) as topics:
        topics.ensure()
        stored, ends = uvloop.run(_replay(model, workers, checkpoint, stored, topics, progress))
        committed = topics.committed(settings.group)
        missing = Ledger(database).missing(topics)
    writer.settle()
    # After a flush, this saves the workers from replaying the same records once more.
    spans = [Span(p, 0, min(end, committed.get(p, 0))) for p, end in ends.items()]
    workers.write([chunk([], [], span) for span in spans])
    if left := sum(record.generation < stored.generation for _, record in database.live_records()):
        raise FairstarsError(
            f"{left:,} reviews keep their old scores, because {settings.topic} no longer holds "
            "them or they need FAIRSTARS_REGISTRY_URL. Publish them again, and repeat this command."
        )
    checkpoint.forget(ends)
    change_rule(database, stored, replace(stored, replaying=False))
    if missing:
        raise FairstarsError(f"the replay has ended, but {'; '.join(missing)}: {ACCEPTING}")


async def _replay(
    model: Model,
    workers: Writer,
    checkpoint: Checkpoint,
    stored: StoredRule,
    topics: Topics,
    progress: Progress,
) -> tuple[StoredRule, dict[int, int]]:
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
        stored = change_rule(workers.database, stored, replace(stored, earlier={}))
        await reach(ends := topics.ends(settings.topic))
        await survey.look()
        for job in jobs:
            job.cancel()
    return stored, ends


async def _deliveries(source: Source) -> AsyncIterator[Delivery]:
    while True:
        batch = await source.poll()
        yield batch, functools.partial(source.acknowledge, batch)
