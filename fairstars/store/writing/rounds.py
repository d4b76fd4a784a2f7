"""Read rows, and commit them anew. A bucket in which one had changed goes round again."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, repeat
from typing import Any

import msgspec
import numpy as np

from fairstars.store.keys import Kind
from fairstars.store.layout import ABSENT, STAMP_BYTES, STATES, Row, decode_row
from fairstars.store.session import Packed
from fairstars.store.writing.arguments import Columns
from fairstars.store.writing.arrays import (
    STAMP,
    as_strings,
    buckets_of,
    read_states,
    revisions_of,
    take,
)
from fairstars.store.writing.commit import Commit, spans
from fairstars.store.writing.transaction import Transaction

# Few enough that a call holds Redis for a few milliseconds.
MESSAGES_A_CALL = 1000
# Few enough that a round stays in the CPU's cache, and is over before another worker comes by.
_MESSAGES_A_ROUND = 5000
NO_STAMP = bytes(STAMP_BYTES)

_encode = msgspec.msgpack.Encoder().encode


class Round:
    """The rows that some messages are for.

    `taken` gives the messages' positions, and row r has those from `starts[r]` to `starts[r + 1]`.
    `states` starts as a copy of `before`, for the step to change.
    """

    def __init__(
        self, transaction: Transaction, kind: Kind, owners: np.ndarray, taken: np.ndarray
    ) -> None:
        self.transaction, self.taken = transaction, taken
        self.kind: Any = kind
        owners, first = owners[taken], np.ones(len(taken) + 1, bool)
        first[1:-1] = owners[1:] != owners[:-1]
        self.starts = first.nonzero()[0]
        self.key_array = owners[first[:-1]]
        self.keys: list[bytes] = self.key_array.tolist()
        self.buckets = buckets_of(self.key_array)
        self._spans = spans(self.buckets)
        self._table = partial(transaction.session.keys.table, kind)

        self._packed_keys = Columns(self.key_array)
        self._values = values = self._read()
        self.rows = [decode_row(value) if value else ABSENT for value in values]
        self.stamps = np.array([value or b"" for value in values], STAMP)
        self._read_stamps = self.stamps.tobytes()
        self.revisions = revisions_of(self.stamps)
        named = transaction.ids.get
        self.ids = [row.id or named(key, "") for key, row in zip(self.keys, self.rows, strict=True)]
        self.before = read_states(STATES[kind], [row.state for row in self.rows])
        self.states = take(self.before, np.arange(len(values)))

        self.commands = Commit(transaction)
        self.again = taken[:0]
        self._guards: dict[int, tuple[np.ndarray, Packed, bytes]] = {}

    def _read(self) -> list[Any]:
        session, keys = self.transaction.session, self._packed_keys
        calls: list[Any] = [
            (session.primaries[bucket], ("HMGET", self._table(bucket), keys.rows(start, end)))
            for bucket, start, end in self._spans
        ]
        clocks = {id(primary): (primary, ("TIME",)) for primary, _ in calls}.values()
        replies = session.send([*calls, *clocks])
        times = (
            int(seconds) * 1_000_000 + int(micros) for seconds, micros in replies[len(calls) :]
        )
        self.transaction.now = max(self.transaction.now, *times)
        return list(chain.from_iterable(replies[: len(calls)]))

    def put(
        self, items: Sequence[bytes | None], months: Sequence[bytes] = (), forced: Any = ()
    ) -> None:
        """Write each row that has changed, or whose position is in `forced`. Empty rows go."""
        stamp = max(self.transaction.now, int(self.revisions.max()) + 1)
        states = as_strings(self.states)
        fields = self.ids, states.tolist(), items, months or repeat(b""), *self._owner_ids()
        values = list(map(_encode, map(Row, repeat(stamp), *fields)))

        written, stored = states != b"", self.revisions > 0
        removed = stored & ~written
        if not self.transaction.repairing:
            alike = written & (states == as_strings(self.before))
            alike[list(forced)] = False
            old = self._values
            written[alike] = [
                values[at][STAMP_BYTES:] != old[at][STAMP_BYTES:]
                for at in alike.nonzero()[0].tolist()
            ]
        add = self.commands.add_each
        if written.any():
            values = list(compress(values, written.tolist()))
            self.stamps[written], self.revisions[written] = np.array(values, STAMP), stamp
            add(self.buckets[written], "HSET", self._table, self.key_array[written], values)
        if removed.any():
            self.stamps[removed] = b""
            add(self.buckets[removed], "HDEL", self._table, self.key_array[removed])

    def _owner_ids(self) -> list[Iterable[str]]:
        """Each review's business and user. The later steps learn the stored ones from this."""
        if self.kind != "review":
            return []
        ids = self.transaction.ids
        stored = self.revisions.nonzero()[0]
        owners = (self.before[kind][stored].tolist() for kind in ("business", "user"))
        for at, business, user in zip(stored.tolist(), *owners, strict=True):
            ids[business], ids[user] = self.rows[at].business_id, self.rows[at].user_id
        return [map(ids.get, self.states[k].tolist(), repeat("")) for k in ("business", "user")]

    def add(
        self, rows: np.ndarray, command: str, key_of: Callable[[int], str], *columns: Any
    ) -> None:
        """A command in each bucket, with the id of each of the masked rows after its columns."""
        if rows.any():
            chosen = [column[rows] for column in columns]
            ids = list(compress(self.ids, rows.tolist()))
            self.commands.add_each(self.buckets[rows], command, key_of, *chosen, ids)

    def guard(self, messages: np.ndarray, reviews: np.ndarray, revisions: np.ndarray) -> None:
        """Drop any of the masked messages if a newer revision has removed its review."""
        if not len(at := messages.nonzero()[0]):
            return
        rows = self.starts.searchsorted(at, "right") - 1
        keys, packed = Columns(reviews[at]), revisions[at].tobytes()
        for bucket, start, end in spans(self.buckets[rows]):
            self._guards[bucket] = at[start:end], keys.rows(start, end), packed[8 * start : 8 * end]

    def commit(self) -> np.ndarray:
        """Which rows are done. The others' messages come back in a later round. Raises Fenced."""
        changed = [span for span in self._spans if self.commands.has(span[0])]
        calls = [
            self.commands.call(
                bucket,
                self._table(bucket),
                self._packed_keys.rows(start, end),
                self._read_stamps[start * STAMP_BYTES : end * STAMP_BYTES],
                *self._guards.get(bucket, ())[1:],
            )
            for bucket, start, end in changed
        ]
        done, again = np.ones(len(self.keys), bool), np.zeros(len(self.taken), bool)
        for (bucket, start, end), reply in zip(changed, self.commands.send(calls), strict=True):
            if reply != b"done":
                done[start:end], again[self.starts[start] : self.starts[end]] = False, True
                if isinstance(reply, list):
                    again[self._guards[bucket][0][reply]] = False
        self.again = self.taken[again]
        return done


def rounds(transaction: Transaction, kind: Kind, owners: np.ndarray) -> Iterator[Round]:
    """Rounds for messages to the rows `owners`, which is sorted, until each has been committed."""
    for waiting in _shares(owners):
        while len(waiting):
            later = waiting[:0]
            if len(waiting) > MESSAGES_A_CALL:
                buckets = buckets_of(owners[waiting])
                fits = np.arange(len(waiting)) - buckets.searchsorted(buckets) < MESSAGES_A_CALL
                waiting, later = waiting[fits], waiting[~fits]
            yield (current := Round(transaction, kind, owners, waiting))
            waiting = np.sort(np.concatenate((current.again, later)))


def _shares(owners: np.ndarray) -> list[np.ndarray]:
    """The positions of whole buckets' messages, in an order that no other worker follows."""
    positions = np.arange(len(owners))
    if len(owners) <= _MESSAGES_A_ROUND:
        return [positions]
    buckets = buckets_of(owners)
    shares = np.split(positions, buckets.searchsorted(buckets[::_MESSAGES_A_ROUND]))
    return random.sample(shares, len(shares))
