"""Out-of-fold predictions for the model's own training texts.

A model half remembers the stars of the reviews that it was trained on, so its residuals there
would hide their authors' bias. These predictions were made without seeing the author.
"""

from typing import NamedTuple

import numpy as np

from fairstars.text.compiled import step

LEVELS = 255


class HeldOut(NamedTuple):
    keys: np.ndarray  # sorted text hashes
    roots: np.ndarray  # five square roots of probabilities for each, in steps of 1 / LEVELS


def hold_out(keys: np.ndarray, probabilities: np.ndarray) -> HeldOut:
    return HeldOut(keys, np.rint(np.sqrt(probabilities) * LEVELS).astype(np.uint8))


@step
def recall(held_out: HeldOut, row: int, out: np.ndarray) -> None:
    """Write a training text's five probabilities to `out`."""
    total = 0.0
    for star in range(5):
        out[star] = np.float32(held_out.roots[row, star]) ** 2
        total += out[star]
    for star in range(5):
        out[star] /= total


@step
def find(keys: np.ndarray, key: np.uint64) -> int:
    """The row of a text that was trained on, or -1."""
    # Hashes are evenly spread, so interpolation needs about four looks where bisection needs 20.
    low, high = 0, len(keys) - 1
    while low <= high and keys[low] <= key <= keys[high]:
        share = np.float64(key - keys[low]) / (np.float64(keys[high] - keys[low]) + 1)
        row = low + int(share * (high - low))
        if keys[row] == key:
            return row
        low, high = (row + 1, high) if keys[row] < key else (low, row - 1)
    return -1
