"""What the user step and the business step share: items, their overflow, marks and counters."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairstars.store.keys import OwnerKind, bucket_of
from fairstars.store.layout import ITEMS
from fairstars.store.writing.arrays import buckets_of, pack_items, read_items, rows_of, take
from fairstars.store.writing.commit import spans
from fairstars.store.writing.kernels.contributions import merge_contributions
from fairstars.store.writing.public import Figures
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.rounds import Round, rounds
from fairstars.store.writing.transaction import Transaction

# Past this many, a row's items move to a hash of their own, and a write reads only those it needs.
MOST_INLINE_ITEMS = 32
# The field of an item that names its field in that hash. A user's vote depends on all their
# reviews of the business, so those stay together.
GROUP = {"user": "other", "business": "review"}

_ByName = Callable[[np.ndarray], dict[str, np.ndarray]]  # from states, a number for each


class Items(NamedTuple):
    items: np.ndarray
    bounds: np.ndarray

    def of(self, row: int) -> np.ndarray:
        return self.items[self.bounds[row] : self.bounds[row + 1]]


class Merge:
    """A round's items: `old` as they were read, and `new` with its messages applied.

    A row with an overflow has only the groups that have a message, unless it is in `whole`. The
    totals of a `complete` row are summed anew. Those of a large row that may be changing meanwhile
    should not be, as its commit would keep failing.
    """

    def __init__(
        self,
        current: Round,
        messages: Messages,
        whole: np.ndarray | bool = False,
        *,
        recounting: bool = True,
    ) -> None:
        self.round, self._layout = current, ITEMS[current.kind]
        self._keys, self._group = current.transaction.session.keys, GROUP[current.kind]
        self.messages = messages.only(current.taken)
        self.named = np.fromiter(map(bool, current.ids), bool)
        # Rows that had no id until now, and so are in no leaderboard; in a repair, all.
        self.renewed = (
            np.array([not row.id for row in current.rows]) | current.transaction.repairing
        )
        self.spilled = np.array([row.items is None for row in current.rows])
        self.complete = ~self.spilled | (recounting and current.transaction.repairing)
        self._overflow = self._read_overflow(self.complete | whole)
        packed = [row.items or b"" for row in current.rows]
        for row, groups in self._overflow.items():
            packed[row] = b"".join([groups[group] for group in sorted(groups)])
        self.old = Items(*read_items(self._layout, packed))
        items, bounds, self.messaged, self._unmet = merge_contributions(
            *self.old, self.messages.items, current.starts, current.kind == "user"
        )
        self.new = Items(items, bounds)

    def _read_overflow(self, whole: np.ndarray) -> dict[int, dict[bytes, bytes]]:
        current, session = self.round, self.round.transaction.session
        found, asked, calls = dict[int, dict[bytes, bytes]](), [], []
        for row in self.spilled.nonzero()[0].tolist():
            key = current.keys[row]
            found[row] = session.database.overflow(key) if whole[row] else {}
            theirs = self.messages.items[self._group][current.starts[row] : current.starts[row + 1]]
            if not whole[row] and (groups := list(set(theirs.tolist()) - {b""})):
                asked.append((row, groups))
                command = "HMGET", self._keys.of_row("overflow", key), *groups
                calls.append((session.primaries[bucket_of(key)], command))
        for (row, groups), reply in zip(asked, session.send(calls), strict=True):
            found[row] = {group: items for group, items in zip(groups, reply, strict=True) if items}
        return found

    def put(self, months: list[bytes] | None = None) -> None:
        """Write the rows, once their states are final."""
        current, sizes = self.round, self.round.states["size"]
        current.states[sizes == 0] = np.zeros((), current.states.dtype)
        inline: list[Any] = pack_items(self._layout, *self.new)
        forced, own_months = set(), [b""] * len(inline)
        for row, new in self._groups(self.spilled | (sizes > MOST_INLINE_ITEMS)):
            if not self.spilled[row]:  # Half a commit may have left something there.
                overflow = self._keys.of_row("overflow", current.keys[row])
                current.commands.add(int(current.buckets[row]), "UNLINK", overflow)
            if self.replace(row, "overflow", self._overflow.get(row, {}), new):
                forced.add(row)
            inline[row], own_months[row] = None, months[row] if months else b""
        current.put(inline, own_months, forced)

        items = self.messages.items
        current.guard(self._unmet, items["review"], items["revision"])
        if (removed := (items["stars"] == 0) & (items["revision"] > 0)).any():
            columns = items["revision"][removed], items["review"][removed]
            buckets = buckets_of(self.messages.owners[removed])
            key_of = partial(self._keys.private, "removed")
            current.commands.add_each(buckets, "ZADD GT", key_of, *columns)

    def _groups(self, chosen: np.ndarray) -> Iterator[tuple[int, dict[bytes, bytes]]]:
        """Each of the masked rows, with its new items as an overflow holds them."""
        if not chosen.any():
            return
        rows = rows_of(self.new.bounds)
        items, rows = take(self.new.items, chosen[rows]), rows[chosen[rows]]
        groups, first = items[self._group], np.ones(len(items) + 1, bool)
        first[1:-1] = (groups[1:] != groups[:-1]) | (rows[1:] != rows[:-1])
        names, packed = (
            groups[first[:-1]].tolist(),
            pack_items(self._layout, items, first.nonzero()[0]),
        )
        bounds = rows[first[:-1]].searchsorted(np.arange(len(chosen) + 1)).tolist()
        for row in chosen.nonzero()[0].tolist():
            start, end = bounds[row], bounds[row + 1]
            yield row, dict(zip(names[start:end], packed[start:end], strict=True))

    def replace(self, row: int, name: str, old: dict[bytes, Any], new: dict[bytes, Any]) -> bool:
        """Turn `old` into `new` in a row's overflow or index. Returns whether they differ."""
        key = self.round.keys[row]
        add = partial(self.round.commands.add, bucket_of(key))
        changed = [(field, value) for field, value in new.items() if old.get(field) != value]
        is_hash, own_key = name == "overflow", self._keys.of_row(name, key)
        if changed:
            pairs = [x for pair in changed for x in (pair if is_hash else pair[::-1])]
            add("HSET" if is_hash else "ZADD", own_key, pairs)
        if gone := list(old.keys() - new.keys()):
            add("HDEL" if is_hash else "ZREM", own_key, gone)
        return bool(changed or gone)

    def rank(self, scores: _ByName) -> None:
        """Keep the leaderboards. A score of 0 is not listed."""
        old = scores(self.round.before)
        for name, score in scores(self.round.states).items():
            key_of = partial(self._keys.leaderboard, name)
            moved = self.named & ((old[name] != score) | self.renewed)
            self.round.add(moved & (score != 0), "ZADD", key_of, score)
            listed = (old[name] != 0) | self.round.transaction.repairing
            self.round.add(moved & (score == 0) & listed, "ZREM", key_of)

    def mark(self, rows: np.ndarray) -> None:
        """Leave rows pending."""
        times = np.full(len(rows), self.round.transaction.now)
        key_of = partial(self._keys.pending, self.round.kind)
        self.round.add(rows & self.named, "ZADD NX", key_of, times)

    def count(self, counters: _ByName) -> None:
        """Move the buckets' counters by what each row adds to them."""
        before, after = counters(self.round.before), counters(self.round.states)
        names = list(before | after)
        changes = np.zeros((len(names), len(self.named)), np.int64)
        for change, name in zip(changes, names, strict=True):
            change += after.get(name, 0)
            change -= before.get(name, 0)
        found = spans(self.round.buckets)
        sums = np.add.reduceat(changes, [start for _, start, _ in found], axis=1)
        for (bucket, _, _), column in zip(found, sums.T.tolist(), strict=True):
            key = self._keys.private("counters", bucket)
            for name, change in zip(names, column, strict=True):
                if change:
                    self.round.commands.add(bucket, "HINCRBY", key, (name, change))

    def figures(self, rows: np.ndarray) -> Figures:
        return Figures.of(self.round, rows & self.named)


def merges(
    transaction: Transaction, kind: OwnerKind, messages: Messages
) -> Iterator[tuple[Round, Messages]]:
    """Rounds for messages in any order, each with the messages in the order that it needs."""
    items = messages.items
    within = (items["review"], items["other"]) if kind == "user" else (items["review"],)
    ordered = messages.only(np.lexsort((*within, messages.owners)))
    return ((current, ordered) for current in rounds(transaction, kind, ordered.owners))
