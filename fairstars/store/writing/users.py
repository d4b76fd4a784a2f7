"""The user step: each user's votes and bias, which their contributions carry on to businesses.

A user whose other reviews are affected is left pending, and the sweep sends those.
"""

import numpy as np

from fairstars.formula import Formula
from fairstars.store.layout import BUSINESS_ITEM
from fairstars.store.writing.arrays import as_strings, blank, rows_of, take
from fairstars.store.writing.kernels.contributions import Items
from fairstars.store.writing.kernels.users import total_users
from fairstars.store.writing.owners import Merge, merges
from fairstars.store.writing.public import Figures
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.rounds import Round
from fairstars.store.writing.transaction import Transaction


def user_step(
    transaction: Transaction, messages: Messages, *, sweeping: bool = False
) -> tuple[list[Figures], list[Messages]]:
    """Returns the users' figures, and messages for businesses.

    Those are of the reviews that had a message, or that became or ceased to be a vote. When
    `sweeping`, they are of every review.
    """
    figures, sent_on = [], []
    for current, ordered in merges(transaction, "user", messages):
        merge, before, after = Merge(current, ordered, sweeping), current.before, current.states
        items, rows = merge.new.items, rows_of(merge.new.bounds)
        was_repeat = items["repeat"].copy()
        total(merge)
        flipped = (items["repeat"] != was_repeat) & ~merge.messaged

        sent = np.bincount(rows[merge.messaged], minlength=len(after))
        unsent = (after["applied"] != before["applied"]) & (after["size"] > sent)
        unsent[rows[flipped]] = True
        if transaction.cause == "settings":  # Whether repeats count may have changed.
            unsent |= after["reviews"] > after["businesses"]
        # Only its mark knows the id of a row that is gone, until its public hash is gone too.
        if transaction.session.database.is_cluster:
            unsent |= after["size"] == 0
        done = merge.commit(theirs := Figures(current), unsent | transaction.repairing)
        figures.append(theirs.keep(done))
        chosen = done[rows] & (merge.messaged | flipped | sweeping)
        sent_on.append(onward(current, take(items, chosen), rows[chosen]))
    return figures, sent_on


def total(merge: Merge) -> None:
    current = merge.round
    total_users(current.transaction.formula, current.states, merge.complete, merge.old, merge.new)


def affected(formula: Formula, states: np.ndarray) -> np.ndarray:
    """Which users a new formula may change: by their bias, or by whether their repeats count."""
    after = states.copy()
    no_items = Items(blank(BUSINESS_ITEM, 0), np.zeros(len(states) + 1, np.int64))
    total_users(formula, after, np.zeros(len(states), bool), no_items, no_items)
    return (as_strings(after) != as_strings(states)) | (states["reviews"] > states["businesses"])


def onward(current: Round, items: np.ndarray, rows: np.ndarray) -> Messages:
    """Turn items of the users in `rows` into messages for their businesses."""
    businesses = items["other"].copy()
    items["other"], items["sequence"] = current.key_array[rows], current.heads["revision"][rows]
    items["bias"] = current.states["applied"][rows]
    items["repeat"] &= current.transaction.formula.one_vote
    return Messages(businesses, items)
