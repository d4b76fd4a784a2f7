"""Read rows, and commit them anew. A bucket in which one had changed goes round again."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from fairstars.store.keys import Kind
from fairstars.store.layout import ABSENT, HEADS, STAMP_BYTES, Row, decode_row
from fairstars.store.writing.arrays import buckets_of, pack_heads, read_heads
from fairstars.store.writing.commit import Commit, spans
from fairstars.store.writing.transaction import Transaction

# Few enough that a call holds Redis for a few milliseconds.
MESSAGES_A_CALL = 1000
NO_STAMP = bytes(STAMP_BYTES)

_encode = msgspec.msgpack.Encoder().encode


class Round:
    """The rows that some messages are for.

    `taken` gives the messages' positions, and row r has those from `starts[r]` to `starts[r + 1]`.
    `heads` starts as a copy of `before`, for the step to change.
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

        values = self._read()
        self.rows = [decode_row(value) if value else ABSENT for value in values]
        self.stamps = [value[:STAMP_BYTES] if value else NO_STAMP for value in values]
        self._read_stamps = self.stamps.copy()
        self.revisions = np.array([row.stamp for row in self.rows], np.int64)
        named = transaction.ids.get
        self.ids = [row.id or named(key, "") for key, row in zip(self.keys, self.rows, strict=True)]
        packed = [row.head for row in self.rows]
        self.before, self.heads = read_heads(HEADS[kind], packed), read_heads(HEADS[kind], packed)

        self.commands = Commit(transaction)
        self.again = taken[:0]
        self._guards: dict[int, tuple[np.ndarray, list[bytes], bytes]] = {}

    def _read(self) -> list[bytes | None]:
        session = self.transaction.session
        calls: list[Any] = [
            (session.primaries[bucket], ("HMGET", self._table(bucket), *self.keys[start:end]))
            for bucket, start, end in self._spans
        ]
        clocks = {id(primary): (primary, ("TIME",)) for primary, _ in calls}.values()
        replies = session.send([*calls, *clocks])
        times = (
            int(seconds) * 1_000_000 + int(micros) for seconds, micros in replies[len(calls) :]
        )
        self.transaction.now = max(self.transaction.now, *times)
        return [value for reply in replies[: len(calls)] for value in reply]

    def put(
        self, items: Sequence[bytes | None], months: Sequence[bytes] = (), forced: Any = ()
    ) -> None:
        """Write each row that has changed, or whose position is in `forced`. Empty rows go."""
        stamp = max(self.transaction.now, int(self.revisions.max()) + 1)
        repairing, written, removed, values = self.transaction.repairing, [], [], []
        months = months or [b""] * len(items)
        heads = pack_heads(self.heads)
        parts = zip(self.rows, self.ids, heads, items, months, *self._owner_ids(), strict=True)
        for at, (old, id, head, own_items, own_months, business, user) in enumerate(parts):
            if not head:
                if old is not ABSENT:
                    removed.append(at)
                    self.stamps[at] = NO_STAMP
                continue
            row = Row(old.stamp, id, head, own_items, own_months, business, user)
            if row != old or repairing or at in forced:
                row.stamp = stamp
                written.append(at)
                values.append(value := _encode(row))
                self.stamps[at] = value[:STAMP_BYTES]
        self.revisions[written] = stamp
        keys = self.keys
        add = self.commands.add_each
        add(self.buckets[written], "HSET", self._table, [keys[at] for at in written], values)
        if removed:
            add(self.buckets[removed], "HDEL", self._table, [keys[at] for at in removed])

    def _owner_ids(self) -> list[list[str]]:
        """Each review's business and user. The later steps learn the stored ones from this."""
        if self.kind != "review":
            return [[""] * len(self.rows)] * 2
        ids = self.transaction.ids
        if self.revisions.any():
            stored = self.before[["business", "user"]].tolist()
            for row, (business, user) in zip(self.rows, stored, strict=True):
                ids[business], ids[user] = row.business_id, row.user_id
        return [[ids.get(key, "") for key in self.heads[k].tolist()] for k in ("business", "user")]

    def add(
        self, rows: np.ndarray, command: str, key_of: Callable[[int], str], *columns: Any
    ) -> None:
        """A command in each bucket, with the id of each of the masked rows after its columns."""
        if rows.any():
            chosen = [column[rows].tolist() for column in columns]
            ids = compress(self.ids, rows.tolist())
            self.commands.add_each(self.buckets[rows], command, key_of, *chosen, ids)

    def guard(self, messages: np.ndarray, reviews: np.ndarray, revisions: np.ndarray) -> None:
        """Drop any of the masked messages if a newer revision has removed its review."""
        at = messages.nonzero()[0]
        rows = self.starts.searchsorted(at, "right") - 1
        keys, packed = reviews[at].tolist(), revisions[at].tobytes()
        for bucket, start, end in spans(self.buckets[rows]):
            self._guards[bucket] = at[start:end], keys[start:end], packed[8 * start : 8 * end]

    def commit(self) -> np.ndarray:
        """Which rows are done. The others' messages come back in a later round. Raises Fenced."""
        changed = [span for span in self._spans if self.commands.has(span[0])]
        calls = [
            self.commands.call(
                bucket,
                self._table(bucket),
                self.keys[start:end],
                self._read_stamps[start:end],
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
    waiting = np.arange(len(owners))
    while len(waiting):
        later = waiting[:0]
        if len(waiting) > MESSAGES_A_CALL:
            buckets = buckets_of(owners[waiting])
            fits = np.arange(len(waiting)) - buckets.searchsorted(buckets) < MESSAGES_A_CALL
            waiting, later = waiting[fits], waiting[~fits]
        yield (current := Round(transaction, kind, owners, waiting))
        waiting = np.sort(np.concatenate((current.again, later)))
