"""Take a batch through the steps, in their order."""

import numpy as np

from fairstars.store.writing.arrays import KEY
from fairstars.store.writing.businesses import business_step
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.ids import Ids
from fairstars.store.writing.moderating import covered_reviews, store_decisions
from fairstars.store.writing.public import Figures, show
from fairstars.store.writing.reviews import Messages, forget_formers, review_step, touching
from fairstars.store.writing.transaction import Transaction
from fairstars.store.writing.users import user_step


def pass_on(
    transaction: Transaction, keys: np.ndarray, changes: np.ndarray
) -> tuple[np.ndarray, list[Figures]]:
    """Take changes through every step. Returns which were stale, and their users' figures."""
    standing, stale = review_step(transaction, keys, changes)  # 1. reviews
    users, onward = user_step(transaction, standing.for_users())  # 2. users
    messages = Messages.joined(standing.for_businesses(), *onward)
    businesses = business_step(transaction, messages)  # 3. businesses
    show(transaction, users + businesses)  # 4. public hashes
    forget_formers(transaction, standing)
    return stale, users


def apply(transaction: Transaction, changes: Changes) -> list[int | None]:
    """Returns each change's author's bias, or None for a stale change. Raises Fenced."""
    biases: list[int | None] = []
    store_decisions(transaction, changes.decisions)
    if len(changes.keys):
        # Redis may have lost what was last announced of a business that an event names.
        transaction.ids.add(*changes.ids)
        transaction.announced = transaction.ids.count
        states = changes.states
        states["generation"] = transaction.generation * (states["generation"] > 0)
        stale, users = pass_on(transaction, changes.keys, states)
        stale &= states["generation"] > 0  # Vote counts are no version of a review.
        biases = np.where(
            stale, np.array(None), _biases(transaction.ids, states["user"], users)
        ).tolist()
    if decided := [decision for _, decision in changes.decisions]:
        transaction.cause = "moderation"
        for keys in covered_reviews(transaction, decided):
            pass_on(transaction, keys, touching(keys))
        # A restored window may accept a surge, though it changes no review.
        windows = [decision.subject for decision in decided if decision.window]
        show(transaction, business_step(transaction, Messages.touching(np.array(windows, KEY))))
    return biases


def _biases(ids: Ids, keys: np.ndarray, users: list[Figures]) -> np.ndarray:
    bias = np.zeros(ids.count + 1, np.int64)
    for figures in users:
        bias[ids.find(figures.keys)] = figures.round.states["bias"][figures.chosen]
    bias[-1] = 0  # an anonymous review's
    return bias[ids.find(keys)]
