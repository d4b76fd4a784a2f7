"""The star model: linear heads over n-grams, then a network that gives five probabilities."""

from typing import NamedTuple

import numpy as np

from fairstars.model.network import Network, forward
from fairstars.model.table import (
    CLOSE,
    HEADS,
    OPENING,
    Matches,
    Table,
    match,
    read_heads,
    sum_parts,
)
from fairstars.text.compiled import step
from fairstars.text.measures import Measures
from fairstars.text.ngrams import ORDERS

STAR_ORDERS = ORDERS
STAR_INPUTS = 3 * HEADS + 5


class StarModel(NamedTuple):
    table: Table
    network: Network


@step
def star_inputs(
    table: Table, grams: np.ndarray, measures: Measures, matches: Matches, out: np.ndarray
) -> None:
    match(table.rows, grams, STAR_ORDERS, measures.by_character, matches)
    sum_parts(table.rows, matches.slots, matches.bounds, matches.sums)
    mass = read_heads(table, matches.sums, out[:HEADS])
    read_heads(table, matches.sums[OPENING : OPENING + 1], out[HEADS : 2 * HEADS])
    read_heads(table, matches.sums[CLOSE : CLOSE + 1], out[2 * HEADS : 3 * HEADS])
    rest = out[3 * HEADS :]
    rest[0] = np.log(mass)
    rest[1] = np.log(1.0 + measures.words)
    rest[2] = np.sqrt(measures.exclamations / (measures.sentences + 1))
    rest[3] = np.sqrt(measures.questions / (measures.sentences + 1))
    rest[4] = np.sqrt(measures.capitals / (measures.letters + 1))


@step
def star_probabilities(
    network: Network, inputs: np.ndarray, hidden: np.ndarray, out: np.ndarray
) -> None:
    forward(network, inputs, hidden, out)
    top, total = max(out[0], out[1], out[2], out[3], out[4]), 0.0
    for star in range(5):
        out[star] = np.exp(out[star] - top)
        total += out[star]
    for star in range(5):
        out[star] /= total


@step
def expected_star(probabilities: np.ndarray) -> float:
    expected = 0.0
    for star in range(5):
        expected += (star + 1) * probabilities[star]
    return min(max(expected, 1.0), 5.0)
