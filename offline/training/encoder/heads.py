"""An encoder's features: its heads' outputs, then the mean state of its tokens."""

import numpy as np

OWN = slice(0, 5)  # logits of the stars
ADDED = slice(5, 10)  # what to add to the fast tier's logits
RATIO = slice(10, 12)  # ten times its error on the vote ratio, if critical and if positive
HEADS = 12


def star_shares(stars: np.ndarray) -> np.ndarray:
    """Five for each review. A half star is half of each neighbour."""
    return np.maximum(1 - abs(stars[:, None] - np.arange(1, 6)), 0)
