"""Drain pending users and businesses, beside the agent."""

import threading
import time
from collections.abc import Callable

from fairstars.store.progress import pending
from fairstars.store.writing.lease import leased
from fairstars.store.writing.sweep import Announce, drain_businesses, drain_users
from fairstars.store.writing.writer import Writer
from streams import metrics
from streams.retry import persist

_WAIT_US = 100_000  # A user's reviews often come in bursts, which one pass then serves.
_BUSY_SECONDS, _IDLE_SECONDS = 0.05, 0.5


class Sweep:
    """Any number of workers may sweep at once, and any may die half way."""

    def __init__(
        self, writer: Writer, is_behind: Callable[[], bool], announce: Announce = lambda _: None
    ) -> None:
        self._writer = writer
        self._is_behind = is_behind
        self._announce = announce

    def run(self, stopping: threading.Event) -> None:
        """Block until `stopping` is set."""
        pause = 0.0
        while not stopping.wait(pause):
            self._writer.wrote.clear()
            began = time.monotonic()
            work, waiting = persist(lambda: self._round(_WAIT_US), stopping)
            took = time.monotonic() - began
            # Under a backlog biases are still moving, and Redis is better spent on new reviews.
            while self._is_behind() and time.monotonic() < began + 20 * took:
                if stopping.wait(_BUSY_SECONDS):
                    return
            if not waiting:  # Only another worker's death can leave a mark that nobody expects.
                self._writer.wrote.wait(_IDLE_SECONDS)
            pause = 0 if work > 1000 else _BUSY_SECONDS

    def finish(self, seconds: float) -> None:
        """Sweep what is left, for a worker that is about to exit."""
        deadline = time.monotonic() + seconds
        while self._round(0)[0] and time.monotonic() < deadline:
            pass

    def _round(self, wait_us: int) -> tuple[int, bool]:
        """Returns the work done, and whether anything was pending."""
        writer, database = self._writer, self._writer.database
        now = database.now()
        users, businesses = pending(database, "user"), pending(database, "business")
        metrics.OLDEST_DIRTY.set(max(0, now - min(users.values(), default=now)) / 1e6)
        due = {b for marks in (users, businesses) for b, at in marks.items() if at <= now - wait_us}
        turns, work = {database.keys.private("lease", bucket): bucket for bucket in due}, 0
        with leased(database, list(turns)) as lease:
            buckets = [turns[key] for key in lease.keys]
            work = drain_users(writer, [b for b in buckets if b in users], now - wait_us)
            metrics.SWEPT.inc(work)
            theirs = [bucket for bucket in buckets if bucket in businesses]
            work += drain_businesses(writer, theirs, now - wait_us, self._announce)
        return work, bool(users or businesses)
