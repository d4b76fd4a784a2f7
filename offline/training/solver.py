"""Fit all the linear heads of a table at once, by dual coordinate descent.

This is LIBLINEAR's method (Hsieh et al., 2008), with a head in each lane of a vector. One pass
over the reviews then serves every head, where scikit-learn would need a fit for each.
"""

from typing import NamedTuple

import numpy as np

from fairstars.model.table import BASE_MASS, FIRST_HEAD, MASS
from fairstars.model.vectors import WIDTH, add_to_rows, sum_rows
from fairstars.text.compiled import kernel
from offline.training.vocabulary import Bags

# The square of the constant feature that gives each head its intercept.
_INTERCEPT = 0.1


class Problem(NamedTuple):
    """Each array has a column for each column of the table."""

    targets: np.ndarray  # a row for each review
    costs: np.ndarray  # likewise: the weight of its squared error; 0 leaves it out
    hinged: np.ndarray  # true where overshooting a target of 1 or -1 is no error
    rates: np.ndarray  # a row for each slot: its squared feature value


@kernel
def count_slots(bags: Bags, chosen: np.ndarray, values: np.ndarray, slots: int) -> np.ndarray:
    """For each slot, the sum of the rows of `values` over the chosen reviews that have it."""
    totals = np.zeros((slots, WIDTH), np.float32)
    for i in chosen:
        add_to_rows(totals, bags.slots[bags.offsets[i] : bags.offsets[i + 1]], values[i], None)
    return totals


@kernel
def descend(
    bags: Bags,
    problem: Problem,
    order: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
    intercepts: np.ndarray,
) -> None:
    """One pass over the reviews in `order`, which improves the last three arrays in place."""
    outputs, squares = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    change = np.zeros(WIDTH, np.float32)
    for i in order:
        slots = bags.slots[bags.offsets[i] : bags.offsets[i + 1]]
        sum_rows(weights, slots, outputs)
        sum_rows(problem.rates, slots, squares)
        shrink = 1 / np.sqrt(BASE_MASS + squares[MASS])
        for head in range(FIRST_HEAD, WIDTH):
            target, cost, dual = problem.targets[i, head], problem.costs[i, head], duals[i, head]
            error = target - outputs[head] * shrink - intercepts[head]
            curvature = squares[head] * shrink**2 + _INTERCEPT
            move = (cost * error - dual) / (cost * curvature + 1)
            if problem.hinged[head] and (dual + move) * target < 0:
                move = -dual
            duals[i, head] += move
            intercepts[head] += move * _INTERCEPT
            change[head] = move * shrink
        add_to_rows(weights, slots, change, problem.rates)
