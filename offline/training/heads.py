"""Fit a table's linear heads once for each fold, and average the folds into the served table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairstars.model.table import FIRST_HEAD, MASS, Table
from fairstars.model.vectors import WIDTH
from offline.training.corpus import FOLDS, Corpus
from offline.training.lots import lots
from offline.training.solver import Problem, count_slots, descend
from offline.training.vocabulary import Bags, bags_of, choose_ngrams

EPOCHS = 4
SMOOTHING = 3.0


@dataclass(frozen=True)
class Head:
    """A linear model of `target`: an SVM if that is boolean and `hinged`, else ridge regression.

    Features are n-grams weighted by their rarity (IDF), or, given `classes`, by how unevenly
    they fall between those two classes (Wang and Manning's NB weights, 2012).
    """

    target: np.ndarray
    cost: float | np.ndarray
    hinged: bool = False
    classes: np.ndarray | None = None


@dataclass(frozen=True)
class TableShape:
    orders: int
    most_slots: int
    # Above 1, single words take more of the credit than pairs and triples, and so travel further.
    word_emphasis: float = 1.0


def fit_table(
    corpus: Corpus,
    folds: np.ndarray,
    heads: Sequence[Head],
    shape: TableShape,
    inputs_of: Callable[[Table, Corpus], np.ndarray],
    random: np.random.Generator,
    advance: Callable[[], object],
) -> tuple[Table, np.ndarray]:
    """Return the table, and each review's inputs from the fold that did not train on it.

    A refit on all reviews would have larger weights than the network above it has seen. The
    mean of the folds uses every review too, and keeps their scale.
    """
    rows = choose_ngrams(corpus, shape.orders, shape.most_slots)
    bags = bags_of(corpus, rows, shape.orders)
    emphasis = np.ones((len(rows), 1), np.float32)
    if shape.word_emphasis != 1:
        emphasis[bags_of(corpus, rows, 1).slots] = shape.word_emphasis
    advance()
    targets = _columns(
        [2.0 * h.target - 1 if h.target.dtype == bool else h.target for h in heads], len(corpus)
    )
    costs = _columns([head.cost for head in heads], len(corpus))
    hinged = _columns([head.hinged for head in heads], 1)[0] > 0
    classes = _columns([0 if h.classes is None else h.classes for h in heads], len(corpus))
    classes[:, MASS] = 1

    all_weights, all_intercepts = np.zeros(rows.shape, np.float32), np.zeros(WIDTH, np.float32)
    inputs = []
    for fold in range(FOLDS):
        chosen = np.flatnonzero(folds != fold)
        rates = _rates(count_slots(bags, chosen, classes, len(rows)), len(chosen), heads)
        rates[:, FIRST_HEAD:] *= emphasis
        weights, intercepts = solve(bags, Problem(targets, costs, hinged, rates), chosen, random)
        inputs.append(inputs_of(_quantised(rows, weights, intercepts), corpus[folds == fold]))
        all_weights += weights / FOLDS
        all_intercepts += intercepts / FOLDS
        advance()
    del bags
    in_order = np.argsort(np.argsort(folds, kind="stable"))
    return _quantised(rows, all_weights, all_intercepts), np.concatenate(inputs)[in_order]


def _columns(values: Sequence[float | np.ndarray], length: int) -> np.ndarray:
    columns = np.zeros((length, WIDTH), np.float32)
    for head, value in enumerate(values):
        columns[:, FIRST_HEAD + head] = value
    return columns


def _rates(counts: np.ndarray, reviews: int, heads: Sequence[Head]) -> np.ndarray:
    """Each slot's squared feature value for each head, with a mean of 1 over the text."""
    present = counts[:, MASS]
    shares = present / max(present.sum(), 1)
    rarity = (present > 0) * (1 + np.log((1 + reviews) / (1 + present))) ** 2
    rates = np.zeros((WIDTH, len(counts)), np.float32)
    rates[MASS] = rarity
    for column, head in enumerate(heads, FIRST_HEAD):
        if head.classes is None:
            rates[column] = rarity
            continue
        inside = counts[:, column]
        base = np.clip(inside.sum() / max(present.sum(), 1), 1e-3, 1 - 1e-3)
        odds = (inside / base + SMOOTHING) / ((present - inside) / (1 - base) + SMOOTHING)
        rates[column] = np.log(odds) ** 2
    rates /= np.maximum(rates @ shares, 1e-6)[:, None]
    return np.ascontiguousarray(rates.T)


def solve(
    bags: Bags, problem: Problem, chosen: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and intercepts of every lane, fitted on the chosen reviews."""
    duals, weights = np.zeros_like(problem.targets), np.zeros_like(problem.rates)
    intercepts = np.zeros(WIDTH, np.float32)
    for _ in range(EPOCHS):
        order = chosen[np.argsort(lots(bags.keys[chosen], int(random.integers(2**31))))]
        descend(bags, problem, order, duals, weights, intercepts)
    weights[:, MASS] = problem.rates[:, MASS]
    return weights, intercepts


def _quantised(rows: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> Table:
    scales = np.maximum(np.abs(weights).max(axis=0), np.float32(1e-9)) / np.float32(127)
    filled = np.rint(weights / scales).astype(np.int8)
    filled[:, :MASS] = rows[:, :MASS]
    return Table(filled, scales, intercepts)
