"""Keep each review's newest version and newest vote counts."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from fairstars.text.compiled import exact_kernel


@exact_kernel
def merge_reviews(
    states: np.ndarray, old: np.ndarray, bounds: np.ndarray, changes: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Update `states`. Return each row's formers with their bounds, and which changes are stale.

    Even a stale change's user and business become a former: a write that Redis has since lost may
    have put the review there.
    """
    formers = np.empty(len(old) + len(changes), old.dtype)
    ends, stale = np.zeros_like(bounds), np.zeros(len(changes), np.bool_)
    for row in range(len(states)):
        state, end = states[row], ends[row]
        for former in old[bounds[row] : bounds[row + 1]]:
            end = _note(formers, end, former)
        for at in range(starts[row], starts[row + 1]):
            change = changes[at]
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
            if former.user != state.user or former.business != state.business:
                ends[row + 1] = _note(formers, ends[row + 1], former)
    return formers[: ends[-1]], ends, stale


@register_jitable
def _is_newer(one: Any, other: Any) -> bool:
    if one.version == other.version:
        return one.generation > other.generation
    return one.version > other.version


@register_jitable
def _has_newer_votes(change: Any, state: Any) -> bool:
    if change.votes_version == state.votes_version:  # All zeros is a version, and also none.
        return change.total_votes > state.total_votes
    return change.votes_version > state.votes_version


@register_jitable
def _note(formers: np.ndarray, end: int, review: Any) -> int:
    if len(review.business) == 0:
        return end
    formers[end].user, formers[end].business = review.user, review.business
    return end + 1


@register_jitable
def _replace(state: Any, change: Any) -> None:
    state.version, state.generation = change.version, change.generation
    state.business, state.user, state.written = change.business, change.user, change.written
    state.stars, state.residual, state.consensus = change.stars, change.residual, change.consensus
    state.helpfulness, state.text = change.helpfulness, change.text
    state.hidden, state.decisions = False, 0
