"""Jobs that need a pass over the whole store. One worker at a time has the turn."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from fairstars.store.progress import incarnation, maintenance_due, reconciled_key
from fairstars.store.stored_settings import read_settings
from fairstars.store.writing.audit import reconcile
from fairstars.store.writing.lease import LeaseLost, leased
from fairstars.store.writing.recompute import recalibrate
from fairstars.store.writing.upgrade import move_rows
from fairstars.store.writing.writer import Writer
from streams.retry import retry
from streams.worker.backlog import Backlog

log = logging.getLogger(__name__)

_PAUSE_SECONDS, _TICK_SECONDS = 0.25, 0.05
_QUIET_SECONDS = 0.2


class Maintenance:
    """What is due stays so in Redis until it is done, so another worker finishes it after a crash.

    `replay` reads the topic again to end an upgrade, and reports its progress often.
    """

    def __init__(
        self, writer: Writer, backlog: Backlog, replay: Callable[[Callable[..., None]], object]
    ) -> None:
        self._writer = writer
        self._database = writer.database
        self._replay = replay
        self._rested_at = 0.0
        self._backlog = backlog
        self.has_work = False  # which may change every row again

    def run(self, stopping: threading.Event) -> None:
        """Block until `stopping` is set."""
        due_at, was_ready = 0.0, True
        while not stopping.wait(_TICK_SECONDS):
            is_ready = self._may_recalibrate()
            if time.monotonic() > due_at or (self.has_work and is_ready and not was_ready):
                retry(partial(self._take_turn, stopping), stopping)
                due_at = time.monotonic() + _PAUSE_SECONDS
            was_ready = is_ready

    def _take_turn(self, stopping: threading.Event) -> None:
        self.has_work = bool(maintenance_due(self._database))
        if not self.has_work:
            return
        with leased(self._database, [f"{self._database.keys.prefix}:maintenance"]) as lease:

            def keep(*_: object) -> None:
                if stopping.is_set():
                    raise LeaseLost
                lease.keep()

            if lease.keys:
                with lease.kept():
                    self._upgrade(keep)
                    self._reconcile(keep)
                    self._recalibrate(keep)

    def _upgrade(self, keep: Callable[..., None]) -> None:
        if (stored := read_settings(self._database)) and stored.upgrade:
            log.info("upgrading the store", extra={"phase": stored.upgrade})
            move_rows(self._writer, keep)
            self._reconcile(keep)
            self._replay(keep)
            log.info("the store is upgraded")

    def _reconcile(self, keep: Callable[..., None]) -> None:
        database, running = self._database, incarnation(self._database)
        if database.ask("GET", reconciled_key(database)) != running:
            log.info("reconciling the store")
            reconcile(self._writer, keep)
            database.ask("SET", reconciled_key(database), running)

    def _may_recalibrate(self) -> bool:
        """That waits out a backlog, and gets a twentieth of the time while reviews keep coming."""
        ready_at = min(self._rested_at, self._writer.busy_at + _QUIET_SECONDS)
        return time.monotonic() > ready_at and not self._backlog

    def _recalibrate(self, keep: Callable[..., None]) -> None:
        if self._may_recalibrate():
            began = time.monotonic()
            recalibrate(self._writer, keep)
            self._rested_at = began + 20 * (time.monotonic() - began)
            self.has_work = bool(maintenance_due(self._database))
