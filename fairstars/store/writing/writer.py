"""Apply changes to the store, and account for their offsets."""

import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from fairstars.ratings import RatingSettings
from fairstars.store.database import Database
from fairstars.store.keys import BUCKETS
from fairstars.store.session import open_session
from fairstars.store.stored_settings import (
    NamedSettings,
    StoredSettings,
    claim_settings,
    update_settings,
)
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.decisions import Decisions
from fairstars.store.writing.offsets import Offsets, Span
from fairstars.store.writing.overwrites import last_overwrite
from fairstars.store.writing.reviews import read_versions
from fairstars.store.writing.steps import apply
from fairstars.store.writing.transaction import Fenced, Transaction
from fairstars.versions import Position, position

_Result = TypeVar("_Result")


class Written(NamedTuple):
    """`biases` has, for each change, its author's bias in thousandths, or None if it is stale.

    `reached` is how far each partition had been stored before, and `overwrite` the last that was
    known of by then.
    """

    changes: Changes
    biases: list[int | None]
    reached: dict[int, int]
    overwrite: bytes
    spans: Sequence[Span]


class _View(NamedTuple):
    fences: tuple[bytes, ...]
    stored: StoredSettings
    generation: int


class Writer:
    """Every method may raise Unavailable or SettingsMismatch, and is safe to repeat.

    Threads may share one.
    """

    def __init__(
        self, database: Database, settings: RatingSettings, reader: str = "workers"
    ) -> None:
        self.database = database
        self.keys = database.keys
        self.settings = settings
        self.writes = 0  # rises whenever rows may have been left pending
        self.busy_at = 0.0  # when it last had changes to apply, by the monotonic clock
        self.offsets = Offsets(database, reader)
        self._decisions, self._overwrite = 0, b""
        self._view = self._look(StoredSettings(NamedSettings.of(settings)))

    @property
    def stored(self) -> StoredSettings:
        """The store's settings, as last seen."""
        return self._view.stored

    def _look(self, last_seen: StoredSettings) -> _View:
        """Settings change before fences do, so fences are read first."""
        commands: list[tuple[str, ...]] = []
        for key in map(self.keys.summary, BUCKETS):
            commands += [
                ("HSETNX", key, field, secrets.token_hex(8)) for field in ("born", "fence")
            ]
            commands.append(("HGET", key, "fence"))
        fences = tuple(fence or b"" for fence in self.database.send(commands)[2::3])
        stored = claim_settings(self.database, last_seen)
        return _View(fences, stored, stored.generation_of(self.settings))

    def look_again(self) -> StoredSettings:
        self._view = self._look(self.stored)
        return self.stored

    def update(
        self, change: Callable[[StoredSettings], StoredSettings], *, fence: bool = True
    ) -> StoredSettings:
        """Change the store's settings. With `fence`, nothing more is written under the old ones."""
        stored = update_settings(self.database, self.stored, change)
        summaries = map(self.keys.summary, BUCKETS if fence else ())
        self.database.send(("HSET", key, "fence", secrets.token_hex(8)) for key in summaries)
        self._view = self._look(stored)
        return stored

    def run(self, cause: str, work: Callable[[Transaction], _Result]) -> _Result:
        """Do `work`, and again whenever the settings or decisions that it used have changed."""
        while True:
            fences, stored, generation = self._view
            with open_session(self.database) as session:
                decisions = Decisions(session, self._decisions)
                transaction = Transaction(session, stored.formula, fences, decisions, cause)
                transaction.generation = generation
                transaction.publishing = stored.upgrade != "copying"
                try:
                    result = work(transaction)
                    transaction.verify()
                    return result
                except Fenced:
                    self.look_again()
                finally:
                    self._decisions = decisions.count
                    self.writes += bool(transaction.now)

    def write(self, changes: Changes, spans: Sequence[Span] = ()) -> Written:
        """Apply changes, up to their businesses' public ratings, and then store the offsets.

        Raises LostWrites if Redis has not seen all that came before a span.
        """
        if len(changes.keys):
            self.busy_at = time.monotonic()

        def work(transaction: Transaction) -> Written:
            overwrite = self._overwrite = self._overwrite or last_overwrite(transaction.session)
            biases = apply(transaction, changes)
            transaction.verify()
            reached = self.offsets.checkpoint(transaction, spans)
            return Written(changes, biases, reached, overwrite, spans)

        return self.run("review", work)

    def overtaken(self, writes: Sequence[Written]) -> set[Position]:
        """The newest records of reviews whose change may have been published after those.

        Such a change was either replaced since `write`, or is stale now and had been stored
        before, by a worker that died before it could make this check.
        """
        if self._all_new(writes):
            return set()
        keys = np.concatenate([written.changes.keys for written in writes])
        standing = self.run("review", partial(read_versions, keys))
        found, at = set(), 0
        for changes, biases, reached, *_ in writes:
            versions, newest = changes.states["version"], standing[at : (at := at + len(biases))]
            replaced = (newest > versions) & (changes.states["generation"] > 0)
            for row in replaced.nonzero()[0].tolist():
                partition, offset = position(versions[row : row + 1].tobytes())
                if biases[row] is not None or offset < reached.get(partition, 0):
                    found.add(position(newest[row : row + 1].tobytes()))
        return found

    def _all_new(self, writes: Sequence[Written]) -> bool:
        """Whether no review can have been replaced since, or lost and then written as new."""
        spans = [span for written in writes for span in written.spans]
        stored = self.offsets.stored({span.partition for span in spans})
        with open_session(self.database) as session:
            last = self._overwrite = last_overwrite(session)
        is_kept = all(stored[span.partition] >= span.end for span in spans)
        return is_kept and all(each.spans and each.overwrite == last != b"" for each in writes)
