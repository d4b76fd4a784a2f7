"""Write the public hashes.

On a Cluster each is in the slot of its own id, and so cannot be written with its row. It is
replaced only if it holds the figures that the row had before, or that were seen there before the
row was read. So figures never go back in time, however writers overtake each other.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from fairstars.store.keys import OwnerKind
from fairstars.store.layout import PUBLIC_FIELDS
from fairstars.store.session import Call, script
from fairstars.store.writing.arguments import Columns
from fairstars.store.writing.arrays import KEY, buckets_of, take
from fairstars.store.writing.commit import spans
from fairstars.store.writing.rounds import Round, rounds
from fairstars.store.writing.transaction import Transaction

_HASHES_A_CALL = 400
# The fields of a state that the public ones show: a count, and then thousandths.
_SHOWN = {"user": ("residuals", "bias"), "business": ("reviews", "raw", "adjusted", "ranking")}
# A bias is within 8 stars even without a bound. Negative positions count from the end.
_DECIMALS = np.array([b"%.3f" % (n / 1000) for n in (*range(8001), *range(-8000, 0))], object)


_whole = lru_cache(4096)(b"%d".__mod__)


class Figures(NamedTuple):
    """Users' or businesses' states before and after a commit, in the order of their keys."""

    kind: Any
    keys: np.ndarray
    ids: list[str]
    stamps: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def of(cls, current: Round, rows: np.ndarray) -> "Figures":
        lists = current.key_array, current.ids, current.stamps
        return cls(current.kind, *lists, current.before, current.states).only(rows)

    def only(self, rows: np.ndarray) -> Self:
        if rows.all():
            return self
        return self._replace(
            keys=self.keys[rows],
            ids=list(compress(self.ids, rows.tolist())),
            stamps=self.stamps[rows],
            before=take(self.before, rows),
            after=take(self.after, rows),
        )

    def changed(self) -> Self:
        return self.only(differ(self.kind, self.before, self.after))


def differ(kind: OwnerKind, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Which rows' public figures are not the same."""
    changed = (before["reviews"] > 0) != (after["reviews"] > 0)
    for name in _SHOWN[kind]:
        changed |= before[name] != after[name]
    return changed


def shown(kind: OwnerKind, states: np.ndarray) -> np.ndarray:
    """A row of public values for each state. They are empty if it has no live review."""
    count, *figures = _SHOWN[kind]
    values = np.empty((len(states), 1 + len(figures)), object)
    values[:, 0] = list(map(_whole, states[count].tolist()))
    for column, name in enumerate(figures, 1):
        values[:, column] = _DECIMALS[states[name]]
    values[states["reviews"] == 0] = b""
    return values


def read_figures(transaction: Transaction, kind: OwnerKind, keys: np.ndarray) -> list[Figures]:
    """Rows as they are. One that is gone takes its id from the transaction."""
    found = rounds(transaction, kind, np.sort(keys))
    return [Figures.of(each, np.array([bool(id) for id in each.ids])) for each in found]


def show(transaction: Transaction, batches: Sequence[Figures]) -> None:
    publish(transaction, batches)
    release(transaction, batches)


def publish(transaction: Transaction, batches: Sequence[Figures]) -> None:
    """Once this returns, each hash has held these figures or newer ones."""
    waiting = [(figures, shown(figures.kind, figures.before)) for figures in batches if figures.ids]
    while waiting and transaction.publishing:
        calls = [list(_calls(transaction, *each)) for each in waiting]
        replies = iter(transaction.session.send([call for each in calls for _, call in each]))
        others, waiting = zip([figures for figures, _ in waiting], calls, strict=True), []
        for figures, theirs in others:
            seen = {}
            for (rows, _), reply in zip(theirs, replies, strict=False):
                for at, values in reply:
                    key = bytes(figures.keys[rows[at]])
                    seen[key] = [(value or b"").replace(b"\0", b"") for value in values]
                    transaction.ids[key] = figures.ids[rows[at]]
            for now in read_figures(transaction, figures.kind, np.array(list(seen), KEY)):
                waiting.append((now, np.array([seen[key] for key in now.keys.tolist()], object)))


def _calls(
    transaction: Transaction, figures: Figures, expected: np.ndarray
) -> list[tuple[Sequence[int], Call]]:
    session, fields = transaction.session, PUBLIC_FIELDS[figures.kind]
    start, end = (part.encode() for part in session.keys.public_around(figures.kind))
    keys = [start + id.encode() + end for id in figures.ids]
    values = list(
        map(b"\0".join, np.hstack((expected, shown(figures.kind, figures.after))).tolist())
    )
    names = [name.encode() for name in fields]
    calls: list[tuple[Sequence[int], Call]] = []
    for primary, positions in session.by_slot(keys):
        for first in range(0, len(positions), _HASHES_A_CALL):
            rows = positions[first : first + _HASHES_A_CALL]
            theirs = b"\0".join([values[row] for row in rows]) + b"\0"
            command = script("publish", [keys[row] for row in rows], theirs, *names)
            calls.append((rows, (primary, command)))
    return calls


def release(transaction: Transaction, batches: Sequence[Figures], *, done: bool = False) -> None:
    """Leave pending each row that has changed since these figures, as they may have come last.

    If a row held still, its mark is cleared when its work is `done`, or it is a user who is gone.
    """
    session, calls = transaction.session, []
    for kind, key_array, ids, stamps, _, after in batches:
        clear = np.where(done | (kind == "user") & (after["size"] == 0), b"1", b"0").tobytes()
        keys, names = Columns(key_array), Columns(ids)
        for bucket, start, end in spans(buckets_of(key_array)):
            command = script(
                "release",
                (session.keys.table(kind, bucket), session.keys.pending(kind, bucket)),
                *(transaction.now, stamps[start:end].tobytes(), clear[start:end]),
                *(keys.rows(start, end), names.rows(start, end)),
            )
            calls.append((session.primaries[bucket], command))
    session.send(calls)
