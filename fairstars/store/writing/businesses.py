"""The business step: each business's months, rating, leaderboards and indexes.

A business whose rating has changed is left pending, until that has been announced.
"""

import numpy as np

from fairstars.moderation import accepted_months
from fairstars.store.layout import CAUSES, INDEXES, MONTH
from fairstars.store.scores import index_score
from fairstars.store.session import Call
from fairstars.store.writing.arrays import blank, pack_items
from fairstars.store.writing.kernels import rows as fields
from fairstars.store.writing.kernels.businesses import MONTHS, Months, rate_businesses
from fairstars.store.writing.kernels.memory import Strings
from fairstars.store.writing.kernels.overflows import replace_indexes
from fairstars.store.writing.kernels.words import INDEX, RUN
from fairstars.store.writing.owners import Merge, merges
from fairstars.store.writing.public import Figures
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.rounds import Round
from fairstars.store.writing.transaction import Transaction

# Up to this many reviews, a list reads them all in about a millisecond, and an index would only
# cost memory.
MOST_UNINDEXED = 500


def business_step(transaction: Transaction, messages: Messages) -> list[Figures]:
    """Returns the businesses' figures."""
    figures = []
    for current, ordered in merges(transaction, "business", messages):
        before, after = current.before, current.states
        sizes = before["size"] + (current.starts[1:] - current.starts[:-1])
        outgrown = (sizes > MOST_UNINDEXED) & ~before["indexed"]
        merge = Merge(current, ordered, whole=outgrown)
        months = rate(merge)
        after["indexed"] |= outgrown
        if len(indexed := after["indexed"].nonzero()[0]):
            _index(merge, indexed, outgrown | transaction.repairing)

        theirs = Figures(current)
        after["cause"][theirs.changed] = CAUSES.index(transaction.cause)
        if transaction.cause in ("bias", "settings"):
            _keep_moderation(current, theirs.changed)
        pending = theirs.changed | current.heads["renewed"]
        if transaction.repairing or transaction.renewing:
            pending[:] = True
        elif transaction.announced:
            positions = transaction.ids.find(current.key_array)
            pending |= (positions >= 0) & (positions < transaction.announced)
        figures.append(theirs.keep(merge.commit(theirs, pending, months)))
    return figures


def _keep_moderation(current: Round, changed: np.ndarray) -> None:
    """A decision that is yet to be announced stays the cause, through the refit that it set off."""
    session, moderation = current.transaction.session, CAUSES.index("moderation")
    rows = (changed & (current.before["cause"] == moderation)).nonzero()[0]
    calls: list[Call] = [
        (session.primaries[b], ("ZSCORE", session.keys.pending("business", b), current.ids[row]))
        for row, b in zip(rows.tolist(), current.heads["bucket"][rows].tolist(), strict=True)
    ]
    current.states["cause"][rows[list(map(bool, session.send(calls)))]] = moderation


def rate(merge: Merge) -> Strings:
    """Work out the states, and return each row's months."""
    current, transaction = merge.round, merge.round.transaction
    decisions = transaction.decisions.of(current.key_array)
    accepted = [
        current.key_array.searchsorted(key) * MONTHS + month
        for key, theirs in decisions.items()
        for month in accepted_months(theirs)
    ]
    stored = Months(*current.items(fields.MONTHS, MONTH))
    room = len(stored.items) + len(merge.old.items) + len(merge.new.items) + 1
    months = Months(blank(MONTH, room), np.zeros_like(current.starts))
    rate_businesses(
        *(transaction.formula, current.states, merge.complete, merge.old, merge.new),
        *(stored, np.array(sorted(accepted), np.int64), months),
    )
    return pack_items(MONTH, *months)


def index_scores(items: np.ndarray, index: str) -> np.ndarray:
    """Negative for a hidden review."""
    scores = index_score(items["stars"].astype(np.int64), items[INDEXES[index]])
    return np.where(items["hidden"], -1, scores)


def _index(merge: Merge, rows: np.ndarray, anew: np.ndarray) -> None:
    current, old, new = merge.round, merge.old, merge.new
    for run, index in enumerate(INDEXES):
        current.script.write(
            *(replace_indexes, current.packed, rows, anew, INDEX + RUN * run),
            *(old, index_scores(old.items, index), new, index_scores(new.items, index)),
        )
