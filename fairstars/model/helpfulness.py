"""The helpfulness model: the paper's features and linear heads over n-grams, into a network.

It has a table of its own, so it can be paired with any star model.
"""

from typing import NamedTuple

import numpy as np

from fairstars.model.network import Network
from fairstars.model.table import Matches, Table, match, read_heads, sum_parts
from fairstars.model.unread import StandIn, is_unread, share_of_star, stand_in_inputs
from fairstars.text.compiled import step
from fairstars.text.measures import Measures, ari, comparative_index
from fairstars.text.scan import Buffers, Scan

HELPFULNESS_ORDERS = 2
# The inputs in order, by what a person would call them. The inputs of a group move together.
INPUT_GROUPS = {
    "wording": (
        "wording_ratio",
        "wording_helpful",
        "wording_if_critical",
        "wording_if_positive",
        "wording_votes",
    ),
    "tone of the text": ("text_stars",),
    "stars": ("one_star", "two_stars", "three_stars", "four_stars", "five_stars"),
    "length": ("log_letters", "log_sentences", "log_mass"),
    "readability (ARI)": ("ari",),
    "comparatives": ("comparative_index",),
    "capitals": ("capitals",),
    "exclamations and questions": ("exclamations", "questions"),
}
HELPFULNESS_INPUTS = tuple(name for group in INPUT_GROUPS.values() for name in group)
HELPFULNESS_HEADS = HELPFULNESS_INPUTS.index("one_star")
INPUT_COUNT = len(HELPFULNESS_INPUTS)


class HelpfulnessModel(NamedTuple):
    """The network's outputs are the vote ratio, and the log odds that it is above 0.8."""

    table: Table
    network: Network
    stand_in: StandIn


@step
def helpfulness_inputs(
    table: Table,
    stand_in: StandIn,
    buffers: Buffers,
    scan: Scan,
    stars: float,
    matches: Matches,
    out: np.ndarray,
) -> None:
    """The inputs of the text that was last scanned, or their stand-ins if it cannot be read."""
    if is_unread(stand_in, buffers, scan):
        stand_in_inputs(stand_in, buffers, scan, stars, matches.seen, out)
    else:
        _read_inputs(table, buffers.grams[: scan.tokens], scan.measures, stars, matches, out)


@step
def _read_inputs(
    table: Table,
    grams: np.ndarray,
    measures: Measures,
    stars: float,
    matches: Matches,
    out: np.ndarray,
) -> None:
    match(table.rows, grams, HELPFULNESS_ORDERS, measures.by_character, matches)
    sum_parts(table.rows, matches.slots, matches.bounds, matches.sums)
    mass = read_heads(table, matches.sums, out[:HELPFULNESS_HEADS])
    rest = out[HELPFULNESS_HEADS:]
    for star in range(5):
        rest[star] = share_of_star(stars, star)
    # Length counts only as far as distinct known words fill it, so padding earns nothing.
    rest[5] = np.log(1.0 + min(measures.letters, 12 * mass))
    rest[6] = np.log(1.0 + min(measures.sentences, mass / 2))
    rest[7] = np.log(mass)
    rest[8] = min(ari(measures), 30.0)  # beyond this, it is only missing punctuation
    rest[9] = np.sqrt(comparative_index(measures))
    rest[10] = np.sqrt(measures.capitals / (measures.letters + 1))
    rest[11] = np.sqrt(measures.exclamations / (measures.sentences + 1))
    rest[12] = np.sqrt(measures.questions / (measures.sentences + 1))


@step
def ratio_and_probability(outputs: np.ndarray) -> tuple[float, float]:
    return min(max(outputs[0], 0.0), 1.0), 1 / (1 + np.exp(-outputs[1]))
