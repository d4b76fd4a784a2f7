import asyncio
import time
from dataclasses import replace

import pytest

from fairstars import Deletion
from fairstars.store.database import Database
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.lease import leased
from streams.pipeline.batching import Batcher, ScoredBatch
from streams.pipeline.scoring import Scored
from streams.worker.backlog import Backlog


def batch(events, in_backlog=True, epoch=0, refused=()):
    changes = Changes.of([Deletion("r")] * events, [bytes(21)] * events)
    scored = Scored([], [], changes, list(refused), 0)
    return ScoredBatch(scored, [], epoch, in_backlog, [], lambda: None)


def first_write(*batches):
    """Batches arrive one by one, while the store is idle."""

    async def run():
        batcher = Batcher()
        taking = asyncio.create_task(batcher.take())
        for each in batches:
            await batcher.put(each)
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        return [len(each.scored.changes.keys) for each in await taking]

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("batches", "written"),
    [
        ([batch(1, False), batch(2, False)], [1]),
        ([batch(1), batch(2), batch(3, False)], [1, 2, 3]),
        ([batch(1), batch(2)], [1, 2]),  # The rest of the backlog never comes.
        ([batch(30_000), batch(30_001), batch(3)], [30_000, 30_001]),
        ([batch(1), batch(2, refused=["a large record"]), batch(3)], [1, 2]),
        ([batch(1), batch(2, epoch=1), batch(3, False, epoch=1)], [2, 3]),
    ],
)
def test_batches_wait_for_each_other_only_in_a_backlog_and_within_bounds(batches, written):
    assert first_write(*batches) == written


def test_a_kept_lease_outlasts_a_step_that_is_slower_than_a_session(settings):
    database, keys = (
        Database(replace(settings, session_seconds=1)),
        [f"{settings.redis_prefix}:job"],
    )
    with leased(database, keys) as lease, lease.kept():
        time.sleep(1.5)
        with leased(database, keys) as another:
            assert (lease.keys, another.keys) == (keys, [])


def test_a_worker_learns_of_anothers_backlog_and_of_its_end(settings):
    busy, idle = Backlog(Database(settings)), Backlog(Database(settings))
    for behind in (True, False):
        busy.is_own = lambda behind=behind: behind
        busy.look()
        idle.look()
        assert bool(busy) == bool(idle) == behind
