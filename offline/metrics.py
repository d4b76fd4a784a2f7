"""How good the star and helpfulness predictions are. Training and evaluation both use these."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import ConstantInputWarning, spearmanr
from sklearn.metrics import accuracy_score, f1_score, mean_squared_error

# The helpfulness paper's definitions: fewer votes make the ratio noise.
MIN_VOTES = 5
HELPFUL_RATIO = 0.8


@dataclass(frozen=True)
class StarFigures:
    """MSE and residual are of the expected star; accuracy is of the likeliest."""

    reviews: int
    mse: float
    accuracy: float
    mean_residual: float


@dataclass(frozen=True)
class HelpfulnessFigures:
    """MSE and Spearman are of the ratio; accuracy and F1 are of "ratio above 0.8"."""

    reviews: int
    mse: float
    spearman: float
    accuracy: float
    f1: float


@dataclass(frozen=True)
class CalibrationBin:
    """One of several equal groups of reviews, from `low` to `high` in the sorting value."""

    low: float
    high: float
    reviews: int
    predicted: float
    actual: float

    @property
    def residual(self) -> float:
        return self.actual - self.predicted


def spearman(actual: ArrayLike, predicted: ArrayLike) -> float:
    """SciPy's, without its warning: a baseline is constant on purpose, and gets NaN."""
    with warnings.catch_warnings(action="ignore", category=ConstantInputWarning):
        return float(spearmanr(actual, predicted).statistic)


def whole_stars(stars: ArrayLike) -> np.ndarray:
    """Stars as the classes 1 to 5. Half stars round up."""
    return np.floor(np.asarray(stars, float) + 0.5).astype(int)


def star_figures(stars: ArrayLike, probabilities: ArrayLike) -> StarFigures:
    """Judge one row of five probabilities for each review."""
    actual, shares = np.asarray(stars, float), np.asarray(probabilities, float)
    expected = shares @ np.arange(1, 6)
    return StarFigures(
        len(actual),
        mean_squared_error(actual, expected),
        accuracy_score(whole_stars(actual), shares.argmax(axis=1) + 1),
        float(np.mean(actual - expected)),
    )


def helpfulness_figures(
    ratios: ArrayLike, predicted: ArrayLike, probabilities: ArrayLike
) -> HelpfulnessFigures:
    """Judge predicted vote ratios, and the probabilities that each review is helpful."""
    helpful, guess = np.asarray(ratios) > HELPFUL_RATIO, np.asarray(probabilities) > 0.5
    return HelpfulnessFigures(
        len(helpful),
        mean_squared_error(ratios, predicted),
        spearman(ratios, predicted),
        accuracy_score(helpful, guess),
        f1_score(helpful, guess, zero_division=0),
    )


def calibration(
    actual: ArrayLike, predicted: ArrayLike, by: ArrayLike | None = None, bins: int = 10
) -> list[CalibrationBin]:
    """Mean actual and predicted values in equal groups, sorted by `by` or by the prediction."""
    truth, guess = np.asarray(actual, float), np.asarray(predicted, float)
    key = guess if by is None else np.asarray(by, float)
    return [
        CalibrationBin(
            float(key[group[0]]),
            float(key[group[-1]]),
            len(group),
            float(guess[group].mean()),
            float(truth[group].mean()),
        )
        for group in np.array_split(np.argsort(key, kind="stable"), bins)
        if len(group)
    ]
