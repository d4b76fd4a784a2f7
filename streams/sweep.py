"""Keep the earlier businesses of each user current, beside the agent."""

import itertools
import threading
import time
from collections.abc import Callable

from fairstars.store.database import pages
from fairstars.store.progress import dirty_shards
from fairstars.store.writer import Writer
from streams import metrics
from streams.retry import persist

_WAIT_MS = 150  # A user's reviews often come in bursts, which one pass then serves.
_IDLE_SECONDS = 0.05
_SHARDS_A_ROUND = 64


class Sweep:
    """Any number of workers may sweep at once, and any may die half way."""

    def __init__(self, writer: Writer, is_behind: Callable[[], bool]) -> None:
        self._writer = writer
        self._is_behind = is_behind
        self._dirty: dict[str, float] = {}
        # On a Cluster, this patrol finds the users that a dead worker left dirty.
        self._patrol = itertools.cycle(pages(writer.keys.shards, _SHARDS_A_ROUND))

    def run(self, stopping: threading.Event) -> None:
        """Block until `stopping` is set."""
        pause = 0.0
        while not stopping.wait(pause):
            began = time.monotonic()
            work = persist(lambda: self._round(_WAIT_MS), stopping)
            took = time.monotonic() - began
            # Under a backlog biases are still moving, and Redis is better spent on new reviews.
            if self._is_behind():
                pause = min(max(took * 20, _IDLE_SECONDS), 1)
            else:
                pause = 0 if work else _IDLE_SECONDS

    def finish(self, seconds: float) -> None:
        """Sweep what is left, for a worker that is about to exit."""
        deadline = time.monotonic() + seconds
        while self._round(0) and time.monotonic() < deadline:
            pass

    def _round(self, wait_ms: int) -> int:
        marked = self._writer.script.marked
        shards = {*self._dirty, *next(self._patrol), *(marked.pop() for _ in range(len(marked)))}
        self._dirty = dict.fromkeys(shards, 0.0)  # in case the next call fails
        self._dirty = dirty_shards(self._writer.database, list(shards))
        now = time.time()
        metrics.OLDEST_DIRTY.set(max(0, now - min(self._dirty.values(), default=now)))
        oldest = sorted(self._dirty, key=self._dirty.__getitem__)[: 4 * _SHARDS_A_ROUND]
        work = self._writer.sweep(oldest, wait_ms) if oldest else 0
        metrics.SWEPT.inc(work)
        return work
