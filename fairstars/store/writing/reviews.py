"""The review step: which version of a review stands, where, and whether it is hidden.

It alone knows a review's user and business, which a delete need not name.
"""

from typing import NamedTuple, Self

import numpy as np

from fairstars.moderation import verdict
from fairstars.store.layout import BUSINESS_ITEM, FORMER, REVIEW
from fairstars.store.writing.arrays import KEY, blank, join, keyed, pack_items, rows_of, take
from fairstars.store.writing.ids import Named
from fairstars.store.writing.kernels import rows as fields
from fairstars.store.writing.kernels.reviews import Formers, list_contributions, merge_reviews
from fairstars.store.writing.overwrites import note_overwrite
from fairstars.store.writing.rounds import Round, rounds
from fairstars.store.writing.transaction import Transaction

_OWNERS = {"business": fields.BUSINESS_ID, "user": fields.USER_ID}


class Messages(NamedTuple):
    """Contributions, each for the row in `owners`. One with no stars is a removal."""

    owners: np.ndarray
    items: np.ndarray

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        some = [part for part in parts if len(part.owners)] or parts[:1]
        return cls(join([part.owners for part in some]), join([part.items for part in some]))

    @classmethod
    def touching(cls, owners: np.ndarray) -> Self:
        """Messages that change no item, and only have their rows worked out anew."""
        return cls(owners, blank(BUSINESS_ITEM, len(owners)))

    def only(self, chosen: np.ndarray) -> "Messages":
        return Messages(self.owners[chosen], take(self.items, chosen))


class Standing(NamedTuple):
    """Reviews as they now stand: `contributions` go to `users`, and name the businesses."""

    users: np.ndarray
    contributions: np.ndarray

    def for_users(self) -> Messages:
        return Messages(self.users, self.contributions).only(self.users != b"")

    def for_businesses(self) -> Messages:
        """What does not wait for a user's bias: anonymous reviews, and removals."""
        items = take(self.contributions, (self.users == b"") | (self.contributions["stars"] == 0))
        owners = items["other"].copy()
        items["other"] = b""
        return Messages(owners, items)


def review_step(
    transaction: Transaction, keys: np.ndarray, changes: np.ndarray
) -> tuple[Standing, np.ndarray]:
    """Returns these reviews as they stand, changed or not, and which changes were stale."""
    order = keys.argsort(kind="stable")
    stale, parts = np.zeros(len(keys), bool), []
    for current in rounds(transaction, "review", keys[order]):
        old = Formers(*current.items(fields.ITEMS, FORMER))
        room = len(old.items) + len(current.taken)
        new = Formers(blank(FORMER, room), np.empty_like(old.bounds))
        merge_reviews(
            current.states, old, changes, order[current.taken], current.starts, new, stale
        )
        judge(current)
        _put(current, new)
        if len(current.packed.data) or len(current.heads) < len(current.taken):
            note_overwrite(transaction.session)
        parts.append(contributions(current, current.commit(), new))
    return Standing(*map(join, zip(*parts, strict=True))), stale


def _put(current: Round, formers: Formers) -> None:
    """The later steps learn the ids of the stored users and businesses from this."""
    ids = current.transaction.ids
    if len(current.packed.data):
        ids.add(*(Named(current.before[k], current.stored(at)) for k, at in _OWNERS.items()))
    owner_ids = [ids.of(current.states[kind]) for kind in _OWNERS]
    current.put(pack_items(FORMER, *formers), owner_ids=owner_ids)


def judge(current: Round) -> None:
    """Set `hidden`. A verdict on fewer decisions than the stored one is a late writer's."""
    states, transaction = current.states, current.transaction
    subjects = np.stack((current.key_array, states["user"], states["business"]))
    if transaction.repairing:
        states["hidden"] = states["decisions"] = 0
    if not (decisions := transaction.decisions.of(subjects.ravel())):
        return
    decided = np.isin(subjects, list(decisions)).any(axis=0) & (states["business"] != b"")
    for row in decided.nonzero()[0]:
        theirs = (each for key in subjects[:, row].tolist() for each in decisions.get(key, ()))
        hidden, count = verdict(theirs, int(states["written"][row]))
        if count >= states["decisions"][row]:
            states["hidden"][row], states["decisions"][row] = hidden, count


def contributions(current: Round, rows: np.ndarray, formers: Formers | None = None) -> Standing:
    """Those of the masked rows, with a removal for each of their `formers`."""
    formers = formers or Formers(blank(FORMER, 0), np.zeros_like(current.starts))
    room = len(rows) + formers.bounds[-1]
    users, items = np.empty(room, KEY), blank(BUSINESS_ITEM, room)
    count = list_contributions(current.packed, current.states, formers, rows, keyed(users), items)
    return Standing(users[:count], items[:count])


def forget_formers(transaction: Transaction, standing: Standing) -> None:
    """Once their removals are done. A row that has changed since is its later writer's to clear."""
    if not len(at := (standing.contributions["stars"] == 0).nonzero()[0]):
        return
    removals = take(standing.contributions, at)
    removals = take(removals, np.lexsort((removals["revision"], removals["review"])))
    for current in rounds(transaction, "review", removals["review"].copy()):
        newest = removals["revision"][current.taken[current.starts[1:] - 1]]
        formers = current.stored(fields.ITEMS)
        cleared = current.heads["stamp"] == newest
        formers.ends[cleared] = formers.starts[cleared]
        current.put(formers, owner_ids=[current.stored(field) for field in _OWNERS.values()])
        current.commit()


def read_versions(keys: np.ndarray, transaction: Transaction) -> np.ndarray:
    """Each review's stored version."""
    order, versions = keys.argsort(), blank(REVIEW, len(keys))["version"]
    for current in rounds(transaction, "review", keys[order]):
        versions[order[current.taken]] = current.before["version"][rows_of(current.starts)]
    return versions


def touching(keys: np.ndarray) -> np.ndarray:
    """Changes that change nothing, and only have their reviews judged and passed on anew."""
    return blank(REVIEW, len(keys))
