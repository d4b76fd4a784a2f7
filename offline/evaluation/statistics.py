"""Grouping, and the uncertainty of a mean."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval."""

    mean: float
    margin: float

    def verdict(self, below: str, unclear: str, above: str) -> str:
        """The words for an interval that lies below zero, across it, or above it."""
        if not abs(self.mean) > self.margin:
            return unclear
        return below if self.mean < 0 else above

    def __format__(self, spec: str) -> str:
        return f"{self.mean:+z{spec}} +/- {self.margin:{spec}}"


def estimate(values: ArrayLike) -> Estimate:
    """The mean of independent values, with Student's interval."""
    numbers = np.asarray(values, float)
    if len(numbers) < 2:
        return Estimate(float(numbers.mean()), float("nan"))
    error = stats.sem(numbers)
    return Estimate(float(numbers.mean()), float(stats.t.ppf(0.975, len(numbers) - 1) * error))


def clustered(values: np.ndarray, groups: np.ndarray) -> Estimate:
    """The mean of values that are independent only from group to group."""
    _, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    mean = float(values.mean())
    return Estimate(mean, estimate(np.bincount(group, values - mean) / counts.mean()).margin)


def mse_change(actual: np.ndarray, before: ArrayLike, after: ArrayLike) -> Estimate:
    """How much MSE rises from one prediction to another, paired case by case."""
    return estimate((actual - np.asarray(after)) ** 2 - (actual - np.asarray(before)) ** 2)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key | None]) -> dict[_Key, list[_Item]]:
    """Items by key, in their order. Those whose key is None are left out."""
    groups = defaultdict(list)
    for item in items:
        if (name := key(item)) is not None:
            groups[name].append(item)
    return dict(groups)
