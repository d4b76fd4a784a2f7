"""Choose each user's votes, and work out their bias."""

from typing import Annotated, Any

import numpy as np

from fairstars.formula import NO_RESIDUAL, Formula, applied, bias, nearest, supersedes
from fairstars.store.layout import USER
from fairstars.store.scores import leader_score
from fairstars.store.writing.kernels.compiling import Mask, kernel, of, step
from fairstars.store.writing.kernels.contributions import Items
from fairstars.store.writing.kernels.memory import bytes_of, compare
from fairstars.store.writing.kernels.summaries import Summaries
from fairstars.store.writing.kernels.words import COUNTERS, MOST_TENTHS

Users = Annotated[np.ndarray, of(USER)]
_USERS, _NO_BIAS = COUNTERS.index("users"), COUNTERS.index("bias:0")


@kernel
def total_users(formula: Formula, states: Users, complete: Mask, old: Items, new: Items) -> None:
    """Update `states`, and `repeat` in `new`.

    A row that is not `complete` has only the items of some businesses, and all of those.
    """
    for row in range(len(states)):
        state, items = states[row], new.items[new.bounds[row] : new.bounds[row + 1]]
        if complete[row]:
            state.size = state.reviews = state.businesses = state.residuals = state.residual_sum = 0
        else:
            _count(state, old.items[old.bounds[row] : old.bounds[row + 1]], -1)
        _choose_votes(items)
        _count(state, items, 1)
        exact = bias(formula, state.residual_sum, state.residuals, state.businesses)
        state.bias, state.applied = nearest(exact), applied(exact)


@kernel
def summarise_users(states: Users, summaries: Summaries) -> None:
    """`summaries` is blank."""
    for row in range(len(states)):
        state, summary = states[row], summaries[row]
        if state.reviews > 0:
            summary.shown[0], summary.shown[1], summary.shown[2] = 1, state.residuals, state.bias
            summary.scores[0] = leader_score(-state.bias, state.residuals)
            summary.scores[1] = leader_score(state.bias, state.residuals)
            tenths = min(max((state.bias + 50) // 100, -MOST_TENTHS), MOST_TENTHS)
            summary.counters[0], summary.amounts[0] = _USERS, 1
            summary.counters[1], summary.amounts[1] = _NO_BIAS + tenths, state.residuals > 0


@step
def _choose_votes(items: np.ndarray) -> None:
    vote = -1
    for at in range(len(items)):
        item = items[at]
        item.repeat = False
        if item.hidden:
            continue
        if vote < 0 or compare(bytes_of(items[vote], "other"), bytes_of(item, "other")):
            vote = at
        elif supersedes(item, items[vote]):
            items[vote].repeat, vote = True, at
        else:
            item.repeat = True


@step
def _count(state: Any, items: np.ndarray, sign: int) -> None:
    for item in items:
        state.size += sign
        if not item.hidden:
            state.reviews += sign
            state.businesses += 0 if item.repeat else sign
            if item.residual != NO_RESIDUAL:
                state.residuals += sign
                state.residual_sum += sign * item.residual
