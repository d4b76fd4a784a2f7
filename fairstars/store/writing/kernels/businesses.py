"""Keep each business's totals and months, and work out its rating."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fairstars.formula import NO_RESIDUAL, Formula, count_vote, month_of, nearest, rate, weigh
from fairstars.store.layout import BUSINESS, MONTH
from fairstars.store.scores import leader_score, star_of
from fairstars.store.writing.kernels.compiling import Mask, Numbers, kernel, of, step
from fairstars.store.writing.kernels.contributions import Items
from fairstars.store.writing.kernels.summaries import Summaries
from fairstars.store.writing.kernels.words import COUNTERS

MONTHS = 4096  # more than there are from 1970 to 2199
Businesses = Annotated[np.ndarray, of(BUSINESS)]
_COUNTED = tuple(
    map(COUNTERS.index, ("businesses", "reviews", "star_sum", "residuals", "residual_sum"))
)


class Months(NamedTuple):
    items: Annotated[np.ndarray, of(MONTH)]
    bounds: Numbers


@kernel
def rate_businesses(
    formula: Formula,
    states: Businesses,
    complete: Mask,
    old: Items,
    new: Items,
    stored: Months,
    accepted: Numbers,
    months: Months,
) -> None:
    """Update `states`, and fill `months`, which is blank and longer than all the others together.

    A `complete` row is summed anew; any other has only the items that may have changed.
    `accepted` is sorted, and holds row * MONTHS + month.
    """
    ends, at = months.bounds, 0
    for row in range(len(states)):
        state, own, count = states[row], months.items[ends[row] :], 0
        if complete[row]:
            _clear(state)
        else:
            for month in stored.items[stored.bounds[row] : stored.bounds[row + 1]]:
                own[count], count = month, count + 1
            for item in old.items[old.bounds[row] : old.bounds[row + 1]]:
                count = _count(state, own, count, item, -1)
        for item in new.items[new.bounds[row] : new.bounds[row + 1]]:
            count = _count(state, own, count, item, 1)
        count = _keep_voted(own, count)
        for month in own[:count]:
            while at < len(accepted) and accepted[at] < row * MONTHS + month.month:
                at += 1
            month.accepted = at < len(accepted) and accepted[at] == row * MONTHS + month.month
        _rate(formula, state, own[:count])
        ends[row + 1] = ends[row] + count


@kernel
def summarise_businesses(states: Businesses, summaries: Summaries) -> None:
    """`summaries` is blank."""
    for row in range(len(states)):
        state, summary = states[row], summaries[row]
        if state.reviews > 0:
            shown, amounts = summary.shown, summary.amounts
            shown[0], shown[1] = 1, state.reviews
            shown[2], shown[3], shown[4] = state.raw, state.adjusted, state.ranking
            summary.scores[0] = leader_score(state.ranking, state.reviews)
            summary.scores[1] = leader_score(abs(state.adjusted - state.raw), state.reviews)
            amounts[0], amounts[1], amounts[2] = 1, state.reviews, state.star_sum
            amounts[3], amounts[4] = state.residuals, state.residual_sum
            for at in range(len(_COUNTED)):
                summary.counters[at] = _COUNTED[at]


@step
def _clear(state: Any) -> None:
    state.size = state.reviews = state.star_sum = state.residuals = state.residual_sum = 0
    state.harsh = state.generous = 0
    for star in range(5):
        state.histogram[star] = 0


@step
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


@step
def _keep_voted(months: np.ndarray, count: int) -> int:
    kept = 0
    for at in range(count):
        if months[at].votes > 0:
            months[kept], kept = months[at], kept + 1
    return kept


@step
def _rate(formula: Formula, state: Any, months: Any) -> None:
    state.raw = nearest(state.star_sum / state.reviews) if state.reviews else 0
    if len(months):
        weigh(formula, months)
        adjusted, ranking = rate(formula, months)
        state.adjusted, state.ranking = nearest(adjusted), nearest(ranking)
    else:  # Either it has no review, or the vote beside a repeat is still on its way.
        state.adjusted = state.ranking = state.raw
