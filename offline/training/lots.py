"""Chance by hash. A review draws the same lot whatever other reviews there are.

With a generator, one more review would change every draw, and so move every rating.
"""

import numpy as np

# How much larger than an even share a fold may be, before groups are dealt by size.
_UNEVEN = 1.5


def lots(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each integer key. This is SplitMix64's mixing."""
    mixed = keys.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2**53


def deal(groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each item's fold, by its group's lot. If a few groups make that uneven, largest go first."""
    drawn = (lots(groups, seed) * folds).astype(np.int64)
    shares = np.bincount(drawn, minlength=folds) * folds / max(len(groups), 1)
    if shares.min() > 1 / _UNEVEN and shares.max() < _UNEVEN:
        return drawn
    names, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return (np.argsort(np.lexsort((lots(names, seed), -counts))) % folds)[group]
