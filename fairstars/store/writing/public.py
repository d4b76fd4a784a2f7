"""Write the public hashes.

On one server they are part of their rows' commit. On a Cluster each is in the slot of its own id,
and so comes afterwards. It is then replaced only if it holds the figures that the row had before,
or that were seen there before the row was read. So figures never go back in time, however writers
overtake each other.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fairstars.store.keys import OwnerKind
from fairstars.store.layout import PUBLIC_FIELDS
from fairstars.store.session import Call, script
from fairstars.store.writing.arrays import key_array, take
from fairstars.store.writing.frames import Frames
from fairstars.store.writing.ids import Named
from fairstars.store.writing.kernels.businesses import summarise_businesses
from fairstars.store.writing.kernels.calls import frame_releases
from fairstars.store.writing.kernels.summaries import SUMMARY, spell_figures
from fairstars.store.writing.kernels.users import summarise_users
from fairstars.store.writing.rounds import Round, rounds
from fairstars.store.writing.transaction import Transaction

_SUMMARISE = {"user": summarise_users, "business": summarise_businesses}


def summarise(kind: OwnerKind, states: np.ndarray) -> np.ndarray:
    _SUMMARISE[kind](states, summaries := np.zeros(len(states), SUMMARY))
    return summaries


def shown(kind: OwnerKind, summaries: np.ndarray) -> list[bytes]:
    """The public values of each, as lua/publish.lua takes them."""
    frames = Frames(64 * len(summaries))
    frames.write(spell_figures, summaries, len(PUBLIC_FIELDS[kind]))
    return list(map(bytes, frames.pieces()))


class Figures:
    """The figures of a round's users or businesses. Make it once their totals are worked out.

    The properties are of the `chosen` rows, those with an id until `keep` leaves some out.
    """

    def __init__(self, current: Round) -> None:
        self.round, self.kind = current, current.kind
        self.chosen = current.heads["named"].copy()

    @cached_property
    def summaries(self) -> np.ndarray:
        """Every row's as it was read, and then every row's as it is now."""
        return summarise(self.kind, self.round.both)

    @cached_property
    def changed(self) -> np.ndarray:
        values, count = self.summaries["shown"], len(self.chosen)
        return (values[:count] != values[count:]).any(axis=1)

    def in_commit(self) -> np.ndarray:
        """Which rows' hashes their commit is to write."""
        transaction = self.round.transaction
        if transaction.session.database.is_cluster or not transaction.publishing:
            return np.zeros_like(self.chosen)
        everything = transaction.repairing or transaction.renewing
        return self.changed | self.round.heads["renewed"] | everything

    def keep(self, rows: np.ndarray) -> "Figures":
        self.chosen &= rows
        return self

    @property
    def keys(self) -> np.ndarray:
        return self.round.key_array[self.chosen]

    @property
    def ids(self) -> list[str]:
        return list(map(self.round.ids.__getitem__, self.chosen.nonzero()[0].tolist()))

    @property
    def revisions(self) -> np.ndarray:
        return self.round.heads["revision"][self.chosen]

    @property
    def after(self) -> np.ndarray:
        return take(self.round.states, self.chosen)

    def values(self, *, before: bool = False) -> list[bytes]:
        count = len(self.chosen)
        summaries = self.summaries[:count] if before else self.summaries[count:]
        return shown(self.kind, take(summaries, self.chosen))


def changed(batches: Sequence[Figures]) -> list[Figures]:
    return [figures.keep(figures.changed) for figures in batches]


def read_figures(transaction: Transaction, kind: OwnerKind, keys: np.ndarray) -> list[Figures]:
    """Rows as they are. One that is gone takes its id from the transaction."""
    return list(map(Figures, rounds(transaction, kind, np.sort(keys))))


def show(transaction: Transaction, batches: Sequence[Figures]) -> None:
    """Follow a commit. Once this returns, each hash has held these figures or newer ones."""
    if transaction.session.database.is_cluster:
        publish(transaction, batches)
        release(transaction, batches)


def publish(transaction: Transaction, batches: Sequence[Figures]) -> None:
    """`show`, for a caller that will `release` these rows."""
    if not (transaction.session.database.is_cluster and transaction.publishing):
        return
    waiting = [(figures, figures.values(before=True)) for figures in batches]
    while waiting:
        calls = [_calls(transaction, *each) for each in waiting]
        replies = iter(transaction.session.send([call for each in calls for call in each]))
        sent, waiting = [figures for figures, _ in waiting], []
        for figures in sent:
            answers = zip(figures.keys.tolist(), figures.ids, replies, strict=False)
            if others := {key: (id, held) for key, id, held in answers if held}:
                transaction.ids.add(Named.of({key: id for key, (id, _) in others.items()}))
                for now in read_figures(transaction, figures.kind, key_array(others)):
                    waiting.append((now, [others[key][1] for key in now.keys.tolist()]))


def _calls(transaction: Transaction, figures: Figures, expected: list[bytes]) -> list[Call]:
    session, names = transaction.session, [name.encode() for name in PUBLIC_FIELDS[figures.kind]]
    start, end = session.keys.public_around(figures.kind)
    keys = [(start + id + end).encode() for id in figures.ids]
    call: Any = script("publish", [b""])[:-1]
    rows = zip(keys, expected, figures.values(), strict=True)
    commands = [(*call, *row, *names) for row in rows]
    return list(zip(session.database.primaries_of(keys), commands, strict=True))


def release(transaction: Transaction, batches: Sequence[Figures], *, done: bool = False) -> None:
    """Leave pending each row that has changed since these figures, as they may have come last.

    If a row held still, its mark is cleared when its work is `done`, or it is a user who is gone.
    """
    calls: list[Call] = []
    for figures in batches:
        current, rows = figures.round, figures.chosen.nonzero()[0]
        clear = (current.states["size"] == 0) & (figures.kind == "user") | done
        frames = Frames(200 * len(rows), current.words)
        frames.write(frame_releases, current.packed, rows, clear, transaction.now)
        calls += frames.calls(transaction.session.primaries)
    transaction.session.send(calls)
