"""Keep each business's totals and months, and work out its rating."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from fairstars.formula import NO_RESIDUAL, Formula, count_vote, month_of, nearest, rate, weigh
from fairstars.store.scores import star_of
from fairstars.text.compiled import exact_kernel

MONTHS = 4096  # more than there are from 1970 to 2199


@exact_kernel
def rate_businesses(
    formula: Formula,
    states: np.ndarray,
    complete: np.ndarray,
    old: np.ndarray,
    old_bounds: np.ndarray,
    new: np.ndarray,
    bounds: np.ndarray,
    old_months: np.ndarray,
    month_bounds: np.ndarray,
    accepted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Update `states`, and return the new months with their bounds.

    A `complete` row is summed anew; any other has only the items that may have changed.
    `accepted` is sorted, and holds row * MONTHS + month.
    """
    room = len(old_months) + len(old) + len(new) + 1
    months, ends = np.zeros(room, old_months.dtype), np.zeros_like(bounds)
    for row in range(len(states)):
        state, own, count = states[row], months[ends[row] :], 0
        if complete[row]:
            _clear(state)
        else:
            for month in old_months[month_bounds[row] : month_bounds[row + 1]]:
                own[count], count = month, count + 1
            for item in old[old_bounds[row] : old_bounds[row + 1]]:
                count = _count(state, own, count, item, -1)
        for item in new[bounds[row] : bounds[row + 1]]:
            count = _count(state, own, count, item, 1)
        count = _keep_voted(own, count)
        for month in own[:count]:
            at = np.searchsorted(accepted, row * MONTHS + month.month)
            month.accepted = at < len(accepted) and accepted[at] == row * MONTHS + month.month
        _rate(formula, state, own[:count])
        ends[row + 1] = ends[row] + count
    return months[: ends[-1]], ends


@register_jitable
def _clear(state: Any) -> None:
    state.size = state.reviews = state.star_sum = state.residuals = state.residual_sum = 0
    state.harsh = state.generous = 0
    for star in range(5):
        state.histogram[star] = 0


@register_jitable
def _count(state: Any, months: np.ndarray, count: int, item: Any, sign: int) -> int:
    """`months` begins with `count` in order, and its last is blank. Returns their new count."""
    state.size += sign
    if item.hidden:
        return count
    state.reviews += sign
    state.star_sum += sign * item.stars
    state.histogram[min(max(star_of(item.stars), 1), 5) - 1] += sign
    if item.residual != NO_RESIDUAL:
        state.residuals += sign
        state.residual_sum += sign * item.residual
    if item.repeat:
        return count
    state.harsh += sign if item.bias < 0 else 0
    state.generous += sign if item.bias > 0 else 0
    number, at = month_of(item.written), count
    while at > 0 and months[at - 1].month >= number:
        at -= 1
    if at == count or months[at].month != number:
        for later in range(count, at, -1):
            months[later] = months[later - 1]
        months[at] = months[-1]
        months[at].month, count = number, count + 1
    count_vote(months[at], item, item.bias, sign)
    return count


@register_jitable
def _keep_voted(months: np.ndarray, count: int) -> int:
    kept = 0
    for at in range(count):
        if months[at].votes > 0:
            months[kept], kept = months[at], kept + 1
    return kept


@register_jitable
def _rate(formula: Formula, state: Any, months: Any) -> None:
    state.raw = nearest(state.star_sum / state.reviews) if state.reviews else 0
    if len(months):
        weigh(formula, months)
        adjusted, ranking = rate(formula, months)
        state.adjusted, state.ranking = nearest(adjusted), nearest(ranking)
    else:  # Either it has no review, or the vote beside a repeat is still on its way.
        state.adjusted = state.ranking = state.raw
