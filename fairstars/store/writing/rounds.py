"""Read rows, and commit them anew. A bucket in which one had changed goes round again."""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from fairstars.errors import FairstarsError
from fairstars.store.keys import Kind
from fairstars.store.layout import ABSENT, BUSINESS_ITEM, STATES, Layout, Row, decode_row
from fairstars.store.writing.arrays import (
    NO_STRINGS,
    as_bytes,
    blank,
    buckets_of,
    keyed,
    pieces_of,
)
from fairstars.store.writing.frames import Frames, words
from fairstars.store.writing.kernels.calls import frame_commits
from fairstars.store.writing.kernels.memory import Strings
from fairstars.store.writing.kernels.rows import (
    HEAD,
    Contents,
    Damaged,
    Rows,
    frame_reads,
    pack_rows,
    unpack_items,
    unpack_rows,
)
from fairstars.store.writing.transaction import Transaction

# Few enough that a call holds Redis for a few milliseconds.
MESSAGES_A_CALL = 500
# Few enough that a round stays in the CPU's cache, and is over before another worker comes by.
_MESSAGES_A_ROUND = 5000
# Guesses, for each message or row.
_READ_BYTES, _COMMAND_BYTES = 150, 300
_NO_BYTES, _NO_MESSAGES, _NO_MASK = NO_STRINGS.data, blank(BUSINESS_ITEM, 0), np.zeros(0, bool)


class Round:
    """The rows that some messages are for.

    `taken` gives the messages' positions, and row r has those from `starts[r]` to `starts[r + 1]`.
    `states` starts as a copy of `before`, for the step to change. `both` has one after the other.
    """

    def __init__(
        self, transaction: Transaction, kind: Kind, owners: np.ndarray, taken: np.ndarray
    ) -> None:
        self.transaction, self.taken, self.again = transaction, taken, taken[:0]
        self.kind: Any = kind
        self.words = words(transaction.session.keys, kind, transaction.fences)
        heads, starts = np.empty(len(taken), HEAD), np.empty(len(taken) + 1, np.int64)
        reads = Frames(_READ_BYTES * len(taken), self.words)
        unread = Rows(heads, _NO_BYTES, _NO_BYTES)
        count = reads.write(frame_reads, keyed(owners), taken, unread, starts)
        self.heads, self.starts = heads[:count], starts[: count + 1]
        self.key_array = self.heads["key"]

        values = self._read(reads)
        data, ids = np.frombuffer(bytearray().join(values), np.uint8), transaction.ids
        self.packed = Rows(self.heads, data, np.empty(len(data) + count * ids.longest, np.uint8))
        self.both = blank(STATES[kind], 2 * count)
        self.before, self.states = self.both[:count], self.both[count:]
        self._sizes = sizes = np.fromiter(map(len, values), np.int64, count)
        self._unpack(unpack_rows, sizes, ids.index, ids.strings, as_bytes(self.both))

    def _read(self, reads: Frames) -> list[bytes]:
        session = self.transaction.session
        calls = reads.calls(session.primaries)
        clocks = {id(primary): (primary, ("TIME",)) for primary, _ in calls}.values()
        replies = session.send([*calls, *clocks])
        for seconds, micros in replies[len(calls) :]:
            self.transaction.now = max(self.transaction.now, int(seconds) * 1_000_000 + int(micros))
        return [value or b"" for value in chain.from_iterable(replies[: len(calls)])]

    def _unpack(self, kernel: Any, *arguments: Any) -> None:
        try:
            kernel(self.packed, *arguments)
        except Damaged:
            raise FairstarsError(
                f"a {self.kind}'s row in Redis is damaged: restore a backup, or start workers on "
                "an empty Redis, and they will replay the topic"
            ) from None

    def items(
        self, field: int, layout: Layout[Any], overflows: Strings = NO_STRINGS
    ) -> tuple[np.ndarray, np.ndarray]:
        """The records in one field of every row, and each row's bounds among them."""
        items = blank(layout, (len(self.packed.data) + len(overflows.data)) // layout.size)
        bounds = np.empty(len(self.starts), np.int64)
        self._unpack(unpack_items, field, overflows, layout.size, as_bytes(items), bounds)
        return items[: bounds[-1]], bounds

    def stored(self, field: int) -> Strings:
        starts, ends = (self.heads[name][:, field].copy() for name in ("starts", "ends"))
        return Strings(self.packed.data, starts, ends)

    # These three make an object for each row, which most writes do without.

    @cached_property
    def keys(self) -> list[bytes]:
        return self.key_array.tolist()

    @cached_property
    def ids(self) -> list[str]:
        """Empty, where neither a row nor the transaction has one."""
        starts, ends = self.heads["id_start"], self.heads["id_end"]
        return list(
            map(bytes.decode, pieces_of(Strings(self.packed.ids[: ends[-1]], starts, ends)))
        )

    @cached_property
    def rows(self) -> list[Row]:
        ends = self._sizes.cumsum()
        values = pieces_of(Strings(self.packed.data, ends - self._sizes, ends))
        return [decode_row(value) if value else ABSENT for value in values]

    @cached_property
    def script(self) -> Frames:
        """The commands to commit."""
        size = _COMMAND_BYTES * (len(self.taken) + len(self.heads)) + len(self.packed.data)
        return Frames(size, self.words)

    def put(
        self,
        items: Strings,
        months: Strings = NO_STRINGS,
        owner_ids: Sequence[Strings] = (NO_STRINGS, NO_STRINGS),
        spilled: np.ndarray | None = None,
        forced: np.ndarray | None = None,
    ) -> None:
        """Write each row that has changed, or is `forced`. Rows with a blank state go."""
        none = np.zeros(len(self.heads), bool)
        if self.transaction.repairing:
            forced = ~none
        businesses, users = owner_ids
        contents = Contents(items, months, businesses, users, none if spilled is None else spilled)
        rows = self.packed, as_bytes(self.states), contents
        self.script.write(
            pack_rows, *rows, none if forced is None else forced, self.transaction.now
        )

    def commit(
        self, messages: np.ndarray = _NO_MESSAGES, guarded: np.ndarray = _NO_MASK
    ) -> np.ndarray:
        """Which rows are done. The others' messages come back in a later round. Raises Fenced.

        A `guarded` message is dropped if a newer revision has removed its review.
        """
        script, done = self.script, np.ones(len(self.heads), bool)
        if not len(order := script.buckets.argsort(kind="stable")):
            return done
        calls = Frames(
            int(script.wire.used[1]) * 5 // 4 + _READ_BYTES * len(self.taken), self.words
        )
        calls.write(frame_commits, script.wire, order, self.packed, self.starts, messages, guarded)
        del self.script
        replies = self.transaction.commit(calls.calls(self.transaction.session.primaries))
        if replies.count(b"done") < len(replies):
            again = np.zeros(len(self.taken), bool)
            for bucket, reply in zip(calls.buckets.tolist(), replies, strict=True):
                if reply != b"done":
                    first, last = self.heads["bucket"].searchsorted((bucket, bucket + 1))
                    start, end = self.starts[first], self.starts[last]
                    done[first:last], again[start:end] = False, True
                    if isinstance(reply, list):
                        again[start + guarded[start:end].nonzero()[0][reply]] = False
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
            waiting = np.union1d(current.again, later) if len(current.again) else later


def _shares(owners: np.ndarray) -> list[np.ndarray]:
    """The positions of whole buckets' messages, in an order that no other worker follows."""
    positions = np.arange(len(owners))
    if len(owners) <= _MESSAGES_A_ROUND:
        return [positions]
    buckets = buckets_of(owners)
    shares = np.split(positions, buckets.searchsorted(buckets[::_MESSAGES_A_ROUND]))
    return random.sample(shares, len(shares))
