"""Join scored batches into one write, so that each user and business in them is written once."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from fairstars.store.writing.offsets import Span
from streams.pipeline.scoring import Scored

_MOST_EVENTS = 50_000
_MOST_SECONDS = 2
_GAP_SECONDS = 0.2  # With nothing new for so long, the backlog is not coming.


class ScoredBatch(NamedTuple):
    """What is left of a batch once it is scored. It holds no text, unless that was refused."""

    scored: Scored
    spans: list[Span]
    epoch: int
    in_backlog: bool
    timestamps: list[int]  # of each run's first record
    acknowledge: Callable[[], object]


class Batcher:
    """A lone review never waits for a timer: batches wait only behind a write or in a backlog."""

    def __init__(self) -> None:
        self._held: list[ScoredBatch] = []
        self._events = 0
        self._first_at = self._last_at = 0.0
        self._changed = asyncio.Condition()
        self._flushing = False

    def _is_full(self) -> bool:
        return self._events >= _MOST_EVENTS or bool(self._held and self._held[-1].scored.refused)

    async def put(self, batch: ScoredBatch) -> None:
        """Waits while a whole write is held."""
        async with self._changed:
            await self._changed.wait_for(lambda: not self._is_full())
            if self._held and self._held[0].epoch != batch.epoch:  # Those will be read again.
                self._held, self._events = [], 0
            self._last_at = time.monotonic()
            if not self._held:
                self._first_at = self._last_at
            self._held.append(batch)
            self._events += len(batch.scored.changes.keys) + len(batch.scored.changes.decisions) + 1
            self._changed.notify_all()

    async def take(self) -> list[ScoredBatch]:
        """Wait for the batches of the next write. They are of one epoch, and in order."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._held)
            while self._held[-1].in_backlog and not (self._is_full() or self._flushing):
                due = min(self._first_at + _MOST_SECONDS, self._last_at + _GAP_SECONDS)
                try:
                    async with asyncio.timeout(due - time.monotonic()):
                        await self._changed.wait()
                except TimeoutError:
                    break
            taken, self._held, self._events = self._held, [], 0
            self._changed.notify_all()
            return taken

    async def flush(self) -> None:
        """Returns once all that is held has been taken."""
        async with self._changed:
            self._flushing = True
            self._changed.notify_all()
            await self._changed.wait_for(lambda: not self._held)
            self._flushing = False
