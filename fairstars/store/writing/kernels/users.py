"""Choose each user's votes, and work out their bias."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from fairstars.formula import NO_RESIDUAL, Formula, applied, bias, nearest, supersedes
from fairstars.text.compiled import exact_kernel


@exact_kernel
def total_users(
    formula: Formula,
    states: np.ndarray,
    complete: np.ndarray,
    old: np.ndarray,
    old_bounds: np.ndarray,
    new: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Update `states`, and `repeat` in `new`.

    A row that is not `complete` has only the items of some businesses, and all of those.
    """
    for row in range(len(states)):
        state, items = states[row], new[bounds[row] : bounds[row + 1]]
        if complete[row]:
            state.size = state.reviews = state.businesses = state.residuals = state.residual_sum = 0
        else:
            _count(state, old[old_bounds[row] : old_bounds[row + 1]], -1)
        _choose_votes(items)
        _count(state, items, 1)
        exact = bias(formula, state.residual_sum, state.residuals, state.businesses)
        state.bias, state.applied = nearest(exact), applied(exact)


@register_jitable
def _choose_votes(items: np.ndarray) -> None:
    vote = -1
    for at in range(len(items)):
        item = items[at]
        item.repeat = False
        if item.hidden:
            continue
        if vote < 0 or items[vote].other != item.other:
            vote = at
        elif supersedes(item, items[vote]):
            items[vote].repeat, vote = True, at
        else:
            item.repeat = True


@register_jitable
def _count(state: Any, items: np.ndarray, sign: int) -> None:
    for item in items:
        state.size += sign
        if not item.hidden:
            state.reviews += sign
            state.businesses += 0 if item.repeat else sign
            if item.residual != NO_RESIDUAL:
                state.residuals += sign
                state.residual_sum += sign * item.residual
