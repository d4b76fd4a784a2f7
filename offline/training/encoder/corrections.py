"""Fit the corrections. Each starts from the fast tier's prediction, and is pulled back to it."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fairstars.model.encoder.corrections import is_sure, logarithms
from offline.training.encoder.heads import ADDED, HEADS, OWN, RATIO, star_shares

_TILT = np.arange(-2, 3)
# Penalties on the squared weights, against a loss that is summed over the reviews.
_ON_HEADS, _ON_BIAS, _ON_STATES = 10.0, 30.0, 10_000.0
_ON_RATIO_HEAD, _ON_RATIO_STATES = 1.0, 10_000.0


def fit_star_correction(features: np.ndarray, fast: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """Weigh the two heads and the fast tier, and tilt the result by the encoder's states."""
    logits, wanted, counts = logarithms(fast), star_shares(stars), ~is_sure(fast)[:, None]
    inputs = np.column_stack([features, logits]).astype(np.float64)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-3)
    inputs, states = inputs - mean, slice(HEADS, -5)

    def matrix(values: np.ndarray) -> np.ndarray:
        weights = np.zeros((inputs.shape[1], 5))
        weights[OWN], weights[ADDED], weights[-5:] = values[:3, None, None] * np.eye(5)
        weights[states] = np.outer(values[8:] / spread[states], _TILT)
        return weights

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        predicted = log_softmax(logits + inputs @ matrix(values) + values[3:8], axis=1)
        missed = counts * (np.exp(predicted) - wanted)
        slopes = inputs.T @ missed
        heads = [slopes[part].trace() for part in (OWN, ADDED, slice(-5, None))]
        tilts = slopes[states] @ _TILT / spread[states]
        total = -(counts * wanted * predicted).sum()
        return total, np.concatenate([heads, missed.sum(axis=0), tilts])

    penalties = np.repeat([_ON_HEADS, _ON_BIAS, _ON_STATES], [3, 5, len(spread[states])])
    values = _minimised(loss, penalties)
    return np.vstack([matrix(values), values[3:8] - mean @ matrix(values)]).astype(np.float32)


def fit_helpfulness_correction(
    features: np.ndarray, stars: np.ndarray, fast: np.ndarray, ratios: np.ndarray
) -> np.ndarray:
    """Ridge regression on the fast tier's error. The log odds move in step with the ratio."""
    positive = stars > 3
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-3)
    critical_head, positive_head = (features - mean)[:, RATIO].T
    states = ((features - mean) / spread)[:, HEADS:]
    head = np.where(positive, positive_head, critical_head)
    inputs = np.column_stack([head, states, np.ones(len(head))])
    penalties = np.repeat([_ON_RATIO_HEAD, _ON_RATIO_STATES, _ON_BIAS], [1, states.shape[1], 1])
    gram = inputs.T.astype(np.float64) @ inputs + np.diag(penalties)
    values = np.linalg.solve(gram, inputs.T @ (ratios - fast[:, 0]))

    weights = np.zeros((2, len(mean) + 1))
    weights[:, RATIO] = values[0] * np.eye(2)
    weights[:, HEADS:-1] = values[1:-1] / spread[HEADS:]
    weights[:, -1] = values[-1] - weights[:, :-1] @ mean
    return (weights[:, :, None] * [1, _log_odds_per_ratio(fast)]).astype(np.float32)


def _log_odds_per_ratio(fast: np.ndarray) -> float:
    """As in the fast tier's own predictions."""
    ratios = fast[:, 0] - fast[:, 0].mean()
    log_odds = logarithms(fast[:, 1]) - logarithms(1 - fast[:, 1])
    return ratios @ log_odds / (ratios @ ratios + 1e-9)


def _minimised(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], penalties: np.ndarray
) -> np.ndarray:
    steps = 1 / np.sqrt(penalties + 1000)  # about equal curvature, which speeds the search

    def penalised(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values = scaled * steps
        total, slopes = loss(values)
        return total + penalties @ values**2 / 2, (slopes + penalties * values) * steps

    return minimize(penalised, np.zeros(len(steps)), jac=True, method="L-BFGS-B").x * steps
