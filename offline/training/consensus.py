"""Train the consensus head, out of fold by business."""

import numpy as np

from fairstars.model.consensus import HELD_OUT_UNIT, NO_HEAD, ConsensusHead
from fairstars.model.stars import STAR_ORDERS
from fairstars.model.table import BASE_MASS, FIRST_HEAD, HEADS, MASS, Table
from fairstars.model.vectors import WIDTH, sum_rows
from fairstars.text.compiled import kernel
from offline.training.corpus import Corpus
from offline.training.heads import solve
from offline.training.lots import deal
from offline.training.solver import Problem
from offline.training.vocabulary import Bags, bags_of

MIN_BUSINESSES = 50  # with two or more reviews
_COST = 0.7
# Rare words name dishes, brands and places, which say more of a business than of one visit.
_RARITY_POWER = 1.25
_MAX_STRETCH = 3.0
_YEAR = 365 * 86_400_000


def fit_consensus(corpus: Corpus, table: Table, predicted: np.ndarray, seed: int) -> ConsensusHead:
    """Fit a head on the star table's n-grams. Give none if it fails on held-out businesses.

    `predicted` is each review's out-of-fold stars. Each lane of the solver leaves out one fold.
    """
    _, business, counts = np.unique(corpus.businesses, return_inverse=True, return_counts=True)
    if (counts > 1).sum() < MIN_BUSINESSES:
        return NO_HEAD
    others = counts[business] - 1
    # More reviews make the others' mean surer, but must not let one business drown the rest.
    trust = np.sqrt(others) / (others + 4)
    target = _unexplained(_others_mean(corpus, business), [corpus.stars, predicted], trust)

    lanes = FIRST_HEAD + deal(corpus.businesses, HEADS, seed)
    bags = bags_of(corpus, table.rows, STAR_ORDERS)
    problem = _problem(target, trust, lanes, table, bags)
    weights, intercepts = solve(bags, problem, np.flatnonzero(others), np.random.default_rng(seed))
    held_out = _predict(bags, weights, lanes) + intercepts[lanes]
    centre = held_out.mean()
    held_out -= centre

    agreement = np.bincount(business, trust * held_out * target)
    # From two standard errors to three, the head comes in by degrees.
    belief = min(agreement.sum() / max(np.sqrt((agreement**2).sum()), 1e-12) - 2, 1)
    if belief <= 0:
        return NO_HEAD
    # Ridge shrinks by more on some sites than on others. This puts every head in stars.
    stretch = belief * min(agreement.sum() / (trust * held_out**2).sum(), _MAX_STRETCH)
    served = stretch * weights[:, FIRST_HEAD:].mean(axis=1)
    scale = np.abs(served).max() / 127
    return ConsensusHead(
        np.rint(served / scale).astype(np.int8),
        np.array([scale, stretch * (intercepts[FIRST_HEAD:].mean() - centre)], np.float32),
        np.rint(stretch * held_out / HELD_OUT_UNIT).clip(-127, 127).astype(np.int8),
    )


def _others_mean(corpus: Corpus, business: np.ndarray) -> np.ndarray:
    """The mean stars of each review's business without it. Recent reviews weigh more."""
    newest = np.zeros(business.max() + 1, np.int64)
    np.maximum.at(newest, business, corpus.written)
    weights = np.maximum(0.5 ** ((newest[business] - corpus.written) / _YEAR), 0.05)
    weighted = weights * corpus.stars
    others = np.bincount(business, weights)[business] - weights
    return (np.bincount(business, weighted)[business] - weighted) / np.maximum(others, 0.05)


def _unexplained(values: np.ndarray, causes: list[np.ndarray], trust: np.ndarray) -> np.ndarray:
    inputs, roots = np.column_stack([np.ones(len(values)), *causes]), np.sqrt(trust)
    return values - inputs @ np.linalg.lstsq(inputs * roots[:, None], values * roots, None)[0]


def _problem(
    target: np.ndarray, trust: np.ndarray, lanes: np.ndarray, table: Table, bags: Bags
) -> Problem:
    targets, costs = np.zeros((2, len(target), WIDTH), np.float32)
    targets[:, FIRST_HEAD:], costs[:, FIRST_HEAD:] = target[:, None], _COST * trust[:, None]
    costs[np.arange(len(lanes)), lanes] = 0
    rates = np.zeros(table.rows.shape, np.float32)
    rates[:, MASS] = table.rows[:, MASS] * table.scales[MASS]
    rarity = rates[:, MASS] ** _RARITY_POWER
    rates[:, FIRST_HEAD:] = (rarity / rarity[bags.slots[::100]].mean())[:, None]
    return Problem(targets, costs, np.zeros(WIDTH, bool), rates)


@kernel
def _predict(bags: Bags, weights: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    """Each review's output in its own lane, without the intercept."""
    out, sums = np.empty(len(lanes)), np.empty(WIDTH, np.float32)
    for i in range(len(lanes)):
        sum_rows(weights, bags.slots[bags.offsets[i] : bags.offsets[i + 1]], sums)
        out[i] = sums[lanes[i]] / np.sqrt(BASE_MASS + sums[MASS])
    return out
