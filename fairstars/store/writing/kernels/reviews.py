"""Keep each review's newest version and newest vote counts."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from fairstars.text.compiled import exact_kernel


@exact_kernel
def merge_reviews(
    heads: np.ndarray, old: np.ndarray, bounds: np.ndarray, changes: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Update `heads`. Return each row's formers with their bounds, and which changes are stale.

    Even a stale change's user and business become a former: a write that Redis has since lost may
    have put the review there.
    """
    formers = np.empty(len(old) + len(changes), old.dtype)
    ends, stale = np.zeros_like(bounds), np.zeros(len(changes), np.bool_)
    for row in range(len(heads)):
        head, end = heads[row], ends[row]
        for former in old[bounds[row] : bounds[row + 1]]:
            end = _note(formers, end, former)
        for at in range(starts[row], starts[row + 1]):
            change = changes[at]
            if _has_newer_votes(change, head):
                head.votes_version = change.votes_version
                head.helpful_votes, head.total_votes = change.helpful_votes, change.total_votes
            if _is_newer(change, head):
                end = _note(formers, end, head)
                _replace(head, change)
            else:
                end = _note(formers, end, change)
                stale[at] = _is_newer(head, change)
        ends[row + 1] = ends[row]
        for former in formers[ends[row] : end]:
            if former.user != head.user or former.business != head.business:
                ends[row + 1] = _note(formers, ends[row + 1], former)
    return formers[: ends[-1]], ends, stale


@register_jitable
def _is_newer(one: Any, other: Any) -> bool:
    if one.version == other.version:
        return one.generation > other.generation
    return one.version > other.version


@register_jitable
def _has_newer_votes(change: Any, head: Any) -> bool:
    if change.votes_version == head.votes_version:  # All zeros is a version, and also none.
        return change.total_votes > head.total_votes
    return change.votes_version > head.votes_version


@register_jitable
def _note(formers: np.ndarray, end: int, review: Any) -> int:
    if len(review.business) == 0:
        return end
    formers[end].user, formers[end].business = review.user, review.business
    return end + 1


@register_jitable
def _replace(head: Any, change: Any) -> None:
    head.version, head.generation = change.version, change.generation
    head.business, head.user, head.written = change.business, change.user, change.written
    head.stars, head.residual, head.consensus = change.stars, change.residual, change.consensus
    head.helpfulness, head.text = change.helpfulness, change.text
    head.hidden, head.decisions = False, 0
