"""Drain pending users or businesses, beside the agent."""

import threading
import time
from collections.abc import Callable, Sequence

from fairstars.store.keys import OwnerKind
from fairstars.store.progress import pending
from fairstars.store.writing.sweep import ROWS_A_PASS, drain_businesses, drain_users, turn_at
from fairstars.store.writing.writer import Writer
from streams import metrics
from streams.pipeline.ratings_feed import RatingsFeed
from streams.retry import retry

_WAIT_US = 50_000  # Changes to a row often come in bursts, which one pass then serves.
_SHORTEST_REST_SECONDS, _LONGEST_REST_SECONDS = 5, 30
_IDLE_SECONDS = 0.5  # Only another process can leave a mark that this one does not expect.
_TICK_SECONDS = 0.05
_MUCH_WORK = 1000
_BEHIND_SECONDS = 2


class Sweep:
    """Any number of workers may sweep at once, and any may die half way."""

    kind: OwnerKind
    pause_seconds: float

    def __init__(self, writer: Writer, makes_way: Callable[[], bool]) -> None:
        """While `makes_way`, rows are still moving, and the sweep takes a twentieth of the time."""
        self._writer = writer
        self._makes_way = makes_way

    def run(self, stopping: threading.Event) -> None:
        """Block until `stopping` is set."""
        while not stopping.is_set():
            began, writes = time.monotonic(), self._writer.writes
            work, waiting = retry(lambda: self._round(_WAIT_US), stopping)
            rest = max(20 * (time.monotonic() - began), _SHORTEST_REST_SECONDS)
            rested_at = began + min(rest, _LONGEST_REST_SECONDS)
            if work > _MUCH_WORK and not self._makes_way():
                continue
            stopping.wait(self.pause_seconds - _TICK_SECONDS)
            while not stopping.wait(_TICK_SECONDS):
                now = time.monotonic()
                due = waiting or self._writer.writes != writes or now > began + _IDLE_SECONDS
                if due and not (now < rested_at and self._makes_way()):
                    break

    @property
    def _most(self) -> int:
        return ROWS_A_PASS // 10 if self._makes_way() else ROWS_A_PASS

    def finish(self, seconds: float) -> None:
        """Sweep what is left, for a worker that is about to exit."""
        deadline = time.monotonic() + seconds
        while self._round(0)[0] and time.monotonic() < deadline:
            pass

    def _round(self, wait_us: int) -> tuple[int, bool]:
        """Returns the work done, and whether anything was pending."""
        database = self._writer.database
        now, marks = database.now(), pending(database, self.kind)
        self._before((now - min(marks.values(), default=now)) / 1e6)
        if not (due := [bucket for bucket, at in marks.items() if at <= now - wait_us]):
            return 0, bool(marks)
        with turn_at(database, self.kind, due) as ours:
            return self._drain(ours, now - wait_us), True

    def _before(self, oldest_seconds: float) -> None:
        raise NotImplementedError

    def _drain(self, buckets: Sequence[int], marked_by: int) -> int:
        raise NotImplementedError


class UserSweep(Sweep):
    kind = "user"
    pause_seconds = 0.15
    is_behind = False

    def _before(self, oldest_seconds: float) -> None:
        self.is_behind = oldest_seconds > _BEHIND_SECONDS
        metrics.OLDEST_DIRTY.set(max(0, oldest_seconds))

    def _drain(self, buckets: Sequence[int], marked_by: int) -> int:
        metrics.SWEPT.inc(work := drain_users(self._writer, buckets, marked_by, self._most))
        return work


class BusinessSweep(Sweep):
    """It runs apart from the users', so that no bias waits for Kafka."""

    kind = "business"
    pause_seconds = 0.3

    def __init__(self, writer: Writer, feed: RatingsFeed, makes_way: Callable[[], bool]) -> None:
        super().__init__(writer, makes_way)
        self._feed = feed

    def _before(self, oldest_seconds: float) -> None:
        self._feed.look()

    def _drain(self, buckets: Sequence[int], marked_by: int) -> int:
        return drain_businesses(self._writer, buckets, marked_by, self._feed.announce, self._most)
