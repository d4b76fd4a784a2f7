"""Jobs that need a pass over the whole store. One worker at a time has the turn."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from fairstars.store.progress import incarnation, maintenance_due, reconciled_key
from fairstars.store.writing.audit import reconcile
from fairstars.store.writing.lease import LeaseLost, leased
from fairstars.store.writing.recompute import recalibrate
from fairstars.store.writing.upgrade import move_rows
from fairstars.store.writing.writer import Writer
from streams.retry import retry
from streams.worker.backlog import Backlog

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.25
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
        while not stopping.wait(_PAUSE_SECONDS):
            retry(partial(self._take_turn, stopping), stopping)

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
        if phase := self._writer.look_again().upgrade:
            log.info("upgrading the store", extra={"phase": phase})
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

    def _recalibrate(self, keep: Callable[..., None]) -> None:
        """This waits out a backlog, and gets a twentieth of the time while reviews keep coming."""
        began = time.monotonic()
        ready_at = min(self._rested_at, self._writer.busy_at + _QUIET_SECONDS)
        if began > ready_at and not self._backlog:
            recalibrate(self._writer, keep)
            self._rested_at = began + 20 * (time.monotonic() - began)
