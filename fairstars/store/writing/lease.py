"""A turn at some job, so that workers do not all do it. Correctness never rests on one."""

import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from fairstars.errors import Unavailable
from fairstars.store.database import Database
from fairstars.store.session import Command, open_session, script


class LeaseLost(Exception):
    """This process was away for so long that another may have taken the job."""


class Lease:
    """Holds those of `keys` that were free. It ends with a worker's session, unless kept."""

    def __init__(self, database: Database, keys: Sequence[str]) -> None:
        self._database, self._token = database, secrets.token_hex(8)
        self._seconds, self._kept_at = database.settings.session_seconds, time.monotonic()
        self._life_ms = int(self._seconds * 1000)
        taken = self._send(
            {key: ("SET", key, self._token, "NX", "PX", self._life_ms) for key in keys}
        )
        self.keys = [key for key, free in zip(keys, taken, strict=True) if free]

    def keep(self) -> None:
        """Call often. Raises LeaseLost."""
        if time.monotonic() > self._kept_at + self._seconds / 10:
            self._kept_at = time.monotonic()
            if not all(self._swap(self._token, self._life_ms)):
                raise LeaseLost

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Keep it from a thread too. A job that lost it to one slow step might never finish."""
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(self._seconds / 5):
                with suppress(Unavailable):
                    self._swap(self._token, self._life_ms)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def release(self) -> None:
        self._swap()

    def _swap(self, *new: object) -> list[int]:
        return self._send({key: script("swap", [key], self._token, *new) for key in self.keys})

    def _send(self, commands: dict[str, Command]) -> list[Any]:
        with open_session(self._database) as session:
            return session.send([(session.primary_of(k), each) for k, each in commands.items()])


@contextmanager
def leased(database: Database, keys: Sequence[str]) -> Iterator[Lease]:
    """The block ends quietly if the lease is lost."""
    lease = Lease(database, keys)
    try:
        with suppress(LeaseLost):
            yield lease
    finally:
        with suppress(Unavailable):
            lease.release()
