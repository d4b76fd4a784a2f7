"""The review step: which version of a review stands, where, and whether it is hidden.

It alone knows a review's user and business, which a delete need not name.
"""

from typing import NamedTuple, Self

import numpy as np

from fairstars.moderation import verdict
from fairstars.store.layout import BUSINESS_ITEM, FORMER, REVIEW, decode_row
from fairstars.store.session import Session
from fairstars.store.writing.arguments import Columns
from fairstars.store.writing.arrays import (
    blank,
    buckets_of,
    join,
    pack_items,
    read_items,
    read_states,
    rows_of,
    take,
)
from fairstars.store.writing.commit import spans
from fairstars.store.writing.kernels.reviews import merge_reviews
from fairstars.store.writing.rounds import MESSAGES_A_CALL, Round, rounds
from fairstars.store.writing.transaction import Transaction
from fairstars.versions import RECORD_PART
from fairstars.votes import usefulness

REMOVAL = -1  # the sequence of a removal, so that it loses to a contribution of its own revision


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
        taken = order[current.taken]
        old = read_items(FORMER, [row.items or b"" for row in current.rows])
        theirs = take(changes, taken)
        _yield_to_rereading(current, theirs)
        formers, bounds, stale[taken] = merge_reviews(current.states, *old, theirs, current.starts)
        judge(current)
        current.put(pack_items(FORMER, formers, bounds))
        done = current.commit()
        parts.append(contributions(current, done & (current.states["business"] != b"")))
        if len(formers):
            rows = rows_of(bounds)
            parts.append(_removals(current, rows[done[rows]], take(formers, done[rows])))
    return Standing(*map(join, zip(*parts, strict=True))), stale


def _yield_to_rereading(current: Round, changes: np.ndarray) -> None:
    """A later generation's reading of the very same record stands, even if it is dated earlier."""
    rows, states = rows_of(current.starts), current.states
    generations = states["generation"][rows]
    if (reread := (changes["generation"] > generations) & (generations > 0)).any():
        ours, theirs = (
            np.ascontiguousarray(versions).view(np.uint8).reshape(len(rows), -1)[:, RECORD_PART]
            for versions in (states["version"][rows], changes["version"])
        )
        states["version"][rows[reread & (ours == theirs).all(axis=1)]] = b""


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


def contributions(current: Round, rows: np.ndarray) -> Standing:
    states = take(current.states, rows)
    items = blank(BUSINESS_ITEM, len(states))
    items["review"], items["revision"] = current.key_array[rows], current.revisions[rows]
    items["other"] = states["business"]
    for name in ("written", "stars", "residual", "consensus", "hidden"):
        items[name] = states[name]
    figures = (states[n].astype(np.int64) for n in ("helpfulness", "helpful_votes", "total_votes"))
    items["usefulness"] = usefulness(*figures)
    return Standing(states["user"].copy(), items)


def _removals(current: Round, rows: np.ndarray, formers: np.ndarray) -> Standing:
    items = blank(BUSINESS_ITEM, len(rows))
    items["review"], items["revision"] = current.key_array[rows], current.revisions[rows]
    items["other"], items["sequence"] = formers["business"], REMOVAL
    return Standing(formers["user"].copy(), items)


def forget_formers(transaction: Transaction, standing: Standing) -> None:
    """Once their removals are done. A row that has changed since is its later writer's to clear."""
    removals = take(standing.contributions, standing.contributions["stars"] == 0)
    removals = take(removals, np.lexsort((removals["revision"], removals["review"])))
    for current in rounds(transaction, "review", removals["review"].copy()):
        newest = removals["revision"][current.taken[current.starts[1:] - 1]].tolist()
        rows = zip(current.rows, newest, strict=True)
        current.put([b"" if row.stamp == revision else row.items for row, revision in rows])
        current.commit()


def read_versions(session: Session, keys: np.ndarray) -> np.ndarray:
    """Each review's stored version."""
    order = buckets_of(keys).argsort(kind="stable")
    packed, calls = Columns(keys[order]), []
    for bucket, start, end in spans(buckets_of(keys)[order]):
        table = session.keys.table("review", bucket)
        for at in range(start, end, MESSAGES_A_CALL):
            page = packed.rows(at, min(at + MESSAGES_A_CALL, end))
            calls.append((session.primaries[bucket], ("HMGET", table, page)))
    states = [decode_row(row).state if row else b"" for page in session.send(calls) for row in page]
    return read_states(REVIEW, states)["version"][order.argsort()]


def touching(keys: np.ndarray) -> np.ndarray:
    """Changes that change nothing, and only have their reviews judged and passed on anew."""
    return blank(REVIEW, len(keys))
