"""Keep each review's newest version and newest vote counts, and say what its owners must hold."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fairstars.store.layout import FORMER, REVIEW
from fairstars.store.writing.kernels.compiling import Mask, Numbers, kernel, of, step
from fairstars.store.writing.kernels.contributions import Contributions
from fairstars.store.writing.kernels.ids import Keys
from fairstars.store.writing.kernels.memory import bytes_of, compare, copy
from fairstars.store.writing.kernels.rows import Rows
from fairstars.versions import TIME_BYTES
from fairstars.votes import usefulness

REMOVAL = -1  # the sequence of a removal, so that it loses to a contribution of its own revision
Reviews = Annotated[np.ndarray, of(REVIEW)]


class Formers(NamedTuple):
    items: Annotated[np.ndarray, of(FORMER)]
    bounds: Numbers


@kernel
def merge_reviews(
    states: Reviews,
    old: Formers,
    changes: Reviews,
    taken: Numbers,
    starts: Numbers,
    new: Formers,
    stale: Mask,
) -> None:
    """Apply `changes[taken]` to `states`. Fill `new`, and set which changes are `stale`.

    Even a stale change's user and business become a former: a write that Redis has since lost may
    have put the review there.
    """
    formers, ends = new
    ends[0] = 0
    for row in range(len(states)):
        state, end, theirs = states[row], ends[row], taken[starts[row] : starts[row + 1]]
        for former in old.items[old.bounds[row] : old.bounds[row + 1]]:
            end = _note(formers, end, former)
        for at in theirs:
            if _rereads(changes[at], state):
                bytes_of(state, "version").fill(0)
                break
        for at in theirs:
            change, stale[at] = changes[at], False
            if _has_newer_votes(change, state):
                state.votes_version = change.votes_version
                state.helpful_votes, state.total_votes = change.helpful_votes, change.total_votes
            if _is_newer(change, state):
                end = _note(formers, end, state)
                _replace(state, change)
            else:
                end = _note(formers, end, change)
                stale[at] = _is_newer(state, change)
        ends[row + 1] = ends[row]
        for former in formers[ends[row] : end]:
            if compare(bytes_of(former, "user"), bytes_of(state, "user")) or compare(
                bytes_of(former, "business"), bytes_of(state, "business")
            ):
                ends[row + 1] = _note(formers, ends[row + 1], former)


@kernel
def list_contributions(
    rows: Rows, states: Reviews, formers: Formers, chosen: Mask, users: Keys, items: Contributions
) -> int:
    """Fill blank `items` for the chosen reviews, and a removal for each former. Counts them."""
    count = 0
    for row in range(len(states)):
        if not chosen[row]:
            continue
        state, first = states[row], count
        if _has_business(state):
            item, users[count].key, count = items[count], state.user, count + 1
            item.other, item.written, item.stars = state.business, state.written, state.stars
            item.residual, item.consensus, item.hidden = (
                state.residual,
                state.consensus,
                state.hidden,
            )
            item.usefulness = usefulness(state.helpfulness, state.helpful_votes, state.total_votes)
        for former in formers.items[formers.bounds[row] : formers.bounds[row + 1]]:
            item, users[count].key, count = items[count], former.user, count + 1
            item.other, item.sequence = former.business, REMOVAL
        for item in items[first:count]:
            copy(bytes_of(item, "review"), bytes_of(rows.heads[row], "key"))
            item.revision = rows.heads[row].revision
    return count


@step
def _rereads(change: Any, state: Any) -> bool:
    """A later generation's reading of the very same record stands, even if it is dated earlier."""
    ours, theirs = bytes_of(state, "version"), bytes_of(change, "version")
    return change.generation > state.generation > 0 and not compare(
        ours[TIME_BYTES:], theirs[TIME_BYTES:]
    )


@step
def _is_newer(one: Any, other: Any) -> bool:
    order = compare(bytes_of(one, "version"), bytes_of(other, "version"))
    return order > 0 if order else one.generation > other.generation


@step
def _has_newer_votes(change: Any, state: Any) -> bool:
    order = compare(bytes_of(change, "votes_version"), bytes_of(state, "votes_version"))
    # All zeros is a version, and also none.
    return order > 0 if order else change.total_votes > state.total_votes


@step
def _has_business(review: Any) -> bool:
    return bytes_of(review, "business")[-1] != 0


@step
def _note(formers: np.ndarray, end: int, review: Any) -> int:
    if not _has_business(review):
        return end
    formers[end].user, formers[end].business = review.user, review.business
    return end + 1


@step
def _replace(state: Any, change: Any) -> None:
    state.version, state.generation = change.version, change.generation
    state.business, state.user, state.written = change.business, change.user, change.written
    state.stars, state.residual, state.consensus = change.stars, change.residual, change.consensus
    state.helpfulness, state.text = change.helpfulness, change.text
    state.hidden, state.decisions = False, 0
