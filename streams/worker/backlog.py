"""Know whether any worker is in a backlog. One that had no share of it would sweep in vain."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from fairstars.errors import Unavailable
from fairstars.store.database import Database

_LOOK_SECONDS = 0.1
_LIFE_MS = 2000  # of the set of workers that are behind, so that a dead one drops out


class Backlog:
    """Only speed rests on it."""

    def __init__(self, database: Database) -> None:
        self.is_own: Callable[[], bool] = lambda: False
        self.seen_at = -1e9  # by the monotonic clock
        self._database, self._name = database, secrets.token_hex(8)
        self._key = f"{database.keys.prefix}:behind"
        self._listed = self._others = False

    def __bool__(self) -> bool:
        return self._others or self.is_own()

    def run(self, stopping: threading.Event) -> None:
        """Block until `stopping` is set."""
        while not stopping.wait(_LOOK_SECONDS):
            with suppress(Unavailable):
                self.look()

    def look(self) -> None:
        database, key, behind = self._database, self._key, self.is_own()
        if behind:
            database.send([("SADD", key, self._name), ("PEXPIRE", key, _LIFE_MS)])
        elif self._listed:
            database.ask("SREM", key, self._name)
        self._listed, self._others = behind, database.ask("SCARD", key) > behind
        if self:
            self.seen_at = time.monotonic()
