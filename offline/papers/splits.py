"""The papers' split of reviews into training and test."""

import numpy as np

TEST_SHARE = 0.3


def split(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers for training and for test, each in random order."""
    order = np.random.default_rng(seed).permutation(count)
    cut = round(count * TEST_SHARE)
    return order[cut:], order[:cut]
