"""Apply changes to the store, and account for their offsets."""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fairstars.ratings import RatingSettings
from fairstars.store.database import Database, first_buckets
from fairstars.store.keys import BUCKETS
from fairstars.store.layout import REVIEW
from fairstars.store.progress import offset_field, stored_offsets
from fairstars.store.session import Session, open_session, script
from fairstars.store.stored_settings import (
    NamedSettings,
    StoredSettings,
    claim_settings,
    update_settings,
)
from fairstars.store.writing.arrays import KEY, read_heads
from fairstars.store.writing.businesses import business_step
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.decisions import Decisions
from fairstars.store.writing.moderating import covered_reviews, store_decisions
from fairstars.store.writing.public import Figures, show
from fairstars.store.writing.reviews import Messages, forget_formers, review_step, touching
from fairstars.store.writing.transaction import Fenced, Transaction
from fairstars.store.writing.users import user_step
from fairstars.versions import Position, position

_Result = TypeVar("_Result")
_COPY_OFFSETS_SECONDS = 2


class LostWrites(Exception):
    """Redis no longer holds writes that it had confirmed."""


class Span(NamedTuple):
    """Offsets of one partition: from the first not yet stored to the one after the last."""

    partition: int
    start: int
    end: int


class Written(NamedTuple):
    """`biases` has, for each change, its author's bias in thousandths, or None if it is stale.

    `reached` is how far each partition had been stored before.
    """

    changes: Changes
    biases: list[int | None]
    reached: dict[int, int]


class _View(NamedTuple):
    fences: list[bytes]
    stored: StoredSettings
    generation: int


def pass_on(
    transaction: Transaction, keys: np.ndarray, changes: np.ndarray
) -> tuple[np.ndarray, list[Figures]]:
    """Take changes through every step. Returns which were stale, and their users' figures."""
    standing, stale = review_step(transaction, keys, changes)  # 1. reviews
    users, onward = user_step(transaction, standing.for_users())  # 2. users
    messages = Messages.joined(standing.for_businesses(), *onward)
    # Redis may have lost what the feed last said of a business that an event names.
    businesses = business_step(transaction, messages, transaction.ids)  # 3. businesses
    show(transaction, users + businesses)  # 4. public hashes
    forget_formers(transaction, standing)
    return stale, users


class Writer:
    """Every method may raise Unavailable or RuleMismatch, and is safe to repeat.

    Threads may share one. `reader` names the stream's place in the topic; a replay keeps its own
    beside the workers'.
    """

    def __init__(
        self, database: Database, settings: RatingSettings, reader: str = "workers"
    ) -> None:
        self.database = database
        self.keys = database.keys
        self.settings = settings
        self.writes = 0  # rises whenever rows may have been left pending
        self.busy_at = 0.0  # when it last had changes to apply, by the monotonic clock
        self._reader = reader
        self._decisions = 0
        self._copied_at: dict[int, float] = {}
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
        fences = [fence or b"" for fence in self.database.send(commands)[2::3]]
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

    def write(self, changes: Changes, spans: Iterable[Span] = ()) -> Written:
        """Apply changes, up to their businesses' public ratings, and then store the offsets.

        Raises LostWrites if Redis has not seen all that came before a span.
        """
        joined: dict[int, Span] = {}
        for span in spans:
            joined[span.partition] = joined.get(span.partition, span)._replace(end=span.end)

        def work(transaction: Transaction) -> Written:
            biases = self._apply(transaction, changes)
            transaction.verify()
            return Written(changes, biases, self._checkpoint(transaction, list(joined.values())))

        return self.run("review", work)

    def _apply(self, transaction: Transaction, changes: Changes) -> list[int | None]:
        biases: list[int | None] = []
        store_decisions(transaction, changes.decisions)
        if len(changes.keys):
            self.busy_at = time.monotonic()
            transaction.ids = changes.ids
            heads = changes.heads
            heads["generation"] = transaction.generation * (heads["version"] != b"")
            stale, users = pass_on(transaction, changes.keys, heads)
            bias: dict[bytes, int] = {}
            for figures in users:
                bias.update(zip(figures.keys.tolist(), figures.after["bias"].tolist(), strict=True))
            stale &= heads["version"] != b""  # Vote counts have none.
            rows = zip(stale.tolist(), heads["user"].tolist(), strict=True)
            biases = [None if is_stale else bias.get(user, 0) for is_stale, user in rows]
        if decided := [decision for _, decision in changes.decisions]:
            transaction.cause, transaction.ids = "moderation", {}
            for keys in covered_reviews(transaction, decided):
                pass_on(transaction, keys, touching(keys))
            # A restored window may accept a surge, though it changes no review.
            windows = [decision.subject for decision in decided if decision.window]
            show(transaction, business_step(transaction, Messages.touching(np.array(windows, KEY))))
        return biases

    def _checkpoint(self, transaction: Transaction, spans: Sequence[Span]) -> dict[int, int]:
        """Each primary gets the offsets after all else, so it cannot keep them and lose that."""
        if not spans:
            return {}
        firsts = first_buckets(transaction.session.primaries)
        replies = self._move_offsets(transaction.session, transaction.fences, firsts, spans)
        # When slots move, any bucket may become its primary's first.
        now = time.monotonic()
        if any(now > self._copied_at.get(p, -1e9) + _COPY_OFFSETS_SECONDS for p, _, _ in spans):
            copies = [span._replace(start=0) for span in spans]
            self._move_offsets(transaction.session, transaction.fences, BUCKETS, copies)
            self._copied_at.update((span.partition, now) for span in spans)
        return {span.partition: max(reply[i] for reply in replies) for i, span in enumerate(spans)}

    def _move_offsets(
        self,
        session: Session,
        fences: Sequence[bytes],
        buckets: Iterable[int],
        spans: Sequence[Span],
    ) -> list[list[int]]:
        named = [x for partition, *ends in spans for x in (self._field(partition), *ends)]
        replies = session.send(
            [
                (
                    session.primaries[b],
                    script("checkpoint", [self.keys.summary(b)], fences[b], *named),
                )
                for b in buckets
            ]
        )
        if b"fenced" in replies:
            raise Fenced
        if b"lost" in replies:
            raise LostWrites
        return replies

    def _field(self, partition: int) -> str:
        return offset_field(self._reader, self.database.settings.topic, partition)

    def offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        """How far each partition is stored, on every primary."""
        return stored_offsets(self.database, partitions, self._reader)

    def forget_offsets(self, partitions: Iterable[int]) -> None:
        if fields := [self._field(partition) for partition in partitions]:
            self.database.send(("HDEL", self.keys.summary(b), *fields) for b in BUCKETS)

    def overtaken(self, writes: Sequence[Written]) -> set[Position]:
        """The newest records of reviews whose change may have been published after those.

        Such a change was either replaced since `write`, or is stale now and had been stored
        before, by a worker that died before it could make this check.
        """
        keys = np.concatenate([written.changes.keys for written in writes])
        rows = self.database.rows("review", keys.tolist())
        standing = read_heads(REVIEW, [row.head for row in rows])["version"]
        found, at = set(), 0
        for changes, biases, reached in writes:
            versions, newest = changes.heads["version"], standing[at : (at := at + len(biases))]
            for row in ((newest > versions) & (versions != b"")).nonzero()[0].tolist():
                partition, offset = position(versions[row : row + 1].tobytes())
                if biases[row] is not None or offset < reached.get(partition, 0):
                    found.add(position(newest[row : row + 1].tobytes()))
        return found
