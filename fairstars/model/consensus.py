"""The consensus head: what a review's words say of the stars that others give its business.

It is what they say beyond the review's own stars and the stars that its text implies. The head has
a weight for each n-gram of the star model's table, so it needs no search of its own.
"""

from typing import NamedTuple

import numpy as np

from fairstars.model.table import PARTS, Matches, Table, mass_of
from fairstars.text.compiled import step

# An author chooses their words, so no text may say more than this, in stars.
MAX_CONSENSUS = 0.4
HELD_OUT_UNIT = MAX_CONSENSUS / 127


class ConsensusHead(NamedTuple):
    """In a model that has no head, `weights` and `held_out` are empty."""

    weights: np.ndarray  # int8, for each slot of the star table
    line: np.ndarray  # what one unit of a weight is worth, and the intercept
    held_out: np.ndarray  # int8, for each of the training texts: made without its business


NO_HEAD = ConsensusHead(np.zeros(0, np.int8), np.zeros(2, np.float32), np.zeros(0, np.int8))


@step
def read_consensus(head: ConsensusHead, table: Table, matches: Matches) -> float:
    """The consensus of the text that was last matched against the star table."""
    if len(head.weights) == 0:
        return 0.0
    total = 0
    for slot in matches.slots[: matches.bounds[PARTS]]:
        total += head.weights[slot]
    value = total * head.line[0] / np.sqrt(mass_of(table, matches.sums)) + head.line[1]
    return min(max(value, -MAX_CONSENSUS), MAX_CONSENSUS)


@step
def recall_consensus(head: ConsensusHead, row: int) -> float:
    return max(head.held_out[row], -127) * HELD_OUT_UNIT if len(head.held_out) else 0.0
