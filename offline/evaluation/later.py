"""Judge a rating by how well it foresees what a business's later reviewers give."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fairstars.formula import PAPER
from fairstars.ratings import Rated
from offline.evaluation.statistics import grouped

# With this, `adjusted` is the raw mean, and `ranking` a Bayesian average with m = 5.
PLAIN = PAPER._replace(max_bias=0.0, calibrate=True)
_FULL_WEIGHT = 10  # later reviews


def oldest_first(rows: Sequence[Rated], seed: int) -> list[Rated]:
    """Reviews of one date, or of none, come in a seeded order."""
    shuffled = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
    return sorted(shuffled, key=lambda row: row.written)


class Later:
    """The businesses that have an earlier review and two or more later ones, and those stars."""

    def __init__(self, earlier: Sequence[Rated], later: Sequence[Rated]) -> None:
        known, groups = {row.business_id for row in earlier}, grouped(later, _business)
        self.businesses = [name for name, own in groups.items() if len(own) > 1 and name in known]
        stars = [np.array([row.stars for row in groups[name]]) / 1000 for name in self.businesses]
        self.means = np.array([own.mean() for own in stars])
        self._noise = np.array([own.var(ddof=1) / len(own) for own in stars])
        counts = np.array([min(len(own), _FULL_WEIGHT) for own in stars])
        self._weights = counts * len(counts) / max(counts.sum(), 1)

    def misses(self, estimates: ArrayLike) -> np.ndarray:
        """Weighted for least squares. A shift that all businesses share orders nothing: it goes."""
        misses = np.asarray(estimates) - self.means
        return (misses - np.average(misses, weights=self._weights)) * np.sqrt(self._weights)

    def errors(self, estimates: ArrayLike) -> np.ndarray:
        """Squared misses, less the later means' own noise: a perfect estimate averages 0."""
        return self.misses(estimates) ** 2 - self._weights * self._noise


def _business(row: Rated) -> str:
    return row.business_id
