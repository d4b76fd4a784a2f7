"""The business step: each business's months, rating, leaderboards and indexes.

A business whose rating has changed is left pending, until that has been announced.
"""

import numpy as np

from fairstars.moderation import accepted_months
from fairstars.store.layout import CAUSES, INDEXES, MONTH
from fairstars.store.scores import index_score, leader_score
from fairstars.store.writing.arrays import pack_items, read_items
from fairstars.store.writing.kernels.businesses import MONTHS, rate_businesses
from fairstars.store.writing.owners import Merge, merges
from fairstars.store.writing.public import Figures, differ
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.transaction import Transaction

# Up to this many reviews, a list reads them all in about a millisecond, and an index would only
# cost memory.
MOST_UNINDEXED = 500


def business_step(transaction: Transaction, messages: Messages) -> list[Figures]:
    """Returns the businesses' figures."""
    figures = []
    for current, ordered in merges(transaction, "business", messages):
        before, after = current.before, current.states
        outgrown = (before["size"] + np.diff(current.starts) > MOST_UNINDEXED) & ~before["indexed"]
        merge = Merge(current, ordered, whole=outgrown)
        months = rate(merge)
        after["indexed"] |= outgrown
        for row in after["indexed"].nonzero()[0].tolist():
            _index(merge, row, anew=outgrown[row] or transaction.repairing)

        changed = differ("business", before, after)
        after["cause"][changed] = CAUSES.index(transaction.cause)
        merge.mark(changed | merge.renewed | [key in transaction.announced for key in current.keys])
        merge.put(months)
        merge.rank(leaderboards)
        merge.count(counters)
        figures.append(merge.figures(current.commit()))
    return figures


def rate(merge: Merge) -> list[bytes]:
    """Work out the states, and return each row's months."""
    current, transaction = merge.round, merge.round.transaction
    decisions = transaction.decisions.of(current.key_array)
    accepted = [
        current.key_array.searchsorted(key) * MONTHS + month
        for key, theirs in decisions.items()
        for month in accepted_months(theirs)
    ]
    months = rate_businesses(
        *(transaction.formula, current.states, merge.complete),
        *merge.old,
        *merge.new,
        *read_items(MONTH, [row.months for row in current.rows]),
        np.array(sorted(accepted), np.int64),
    )
    return pack_items(MONTH, *months)


def leaderboards(states: np.ndarray) -> dict[str, np.ndarray]:
    count, ranking = states["reviews"].astype(np.int64), states["ranking"].astype(np.int64)
    moved = abs(states["adjusted"] - states["raw"]).astype(np.int64)
    return {"top": leader_score(ranking, count), "moved": leader_score(moved, count)}


def counters(states: np.ndarray) -> dict[str, np.ndarray]:
    """What each business adds to each counter."""
    sums = {name: states[name] for name in ("reviews", "star_sum", "residuals", "residual_sum")}
    return {"businesses": states["reviews"] > 0} | sums


def index_scores(items: np.ndarray, index: str) -> dict[bytes, int]:
    scores = index_score(items["stars"].astype(np.int64), items[INDEXES[index]])
    shown = ~items["hidden"]
    return dict(zip(items["review"][shown].tolist(), scores[shown].tolist(), strict=True))


def _index(merge: Merge, row: int, anew: bool) -> None:
    current = merge.round
    for index in INDEXES:
        if anew:
            key = current.transaction.session.keys.of_row(index, current.keys[row])
            current.commands.add(int(current.buckets[row]), "UNLINK", key)
        old = {} if anew else index_scores(merge.old.of(row), index)
        merge.replace(row, index, old, index_scores(merge.new.of(row), index))
