"""How the encoder's features change the fast tier's predictions. Zeros change nothing.

Each function takes one review's values, or arrays with a row for each review.
"""

import numpy as np

_FLOOR = 1e-4  # the fast tier's probabilities are rounded to this
_SURE = 0.2  # below this variance, a fast prediction gains next to nothing from the encoder
_STARS = np.arange(1, 6)


def logarithms(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _FLOOR / 2))


def variance(probabilities: np.ndarray) -> np.ndarray:
    return probabilities @ _STARS**2 - (probabilities @ _STARS) ** 2


def is_sure(fast: np.ndarray) -> np.ndarray:
    return variance(fast) < _SURE


def corrected_stars(weights: np.ndarray, features: np.ndarray, fast: np.ndarray) -> np.ndarray:
    """Five probabilities. `weights` has a row for each feature, each of `fast`, and the bias."""
    logits = logarithms(fast)
    logits = logits + features @ weights[:-6] + logits @ weights[-6:-1] + weights[-1]
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.where(is_sure(fast)[..., None], fast, shares / shares.sum(axis=-1, keepdims=True))


def corrected_helpfulness(
    weights: np.ndarray, features: np.ndarray, stars: np.ndarray, fast: np.ndarray
) -> np.ndarray:
    """The vote ratio and the helpful probability, which `fast` holds too.

    `weights[0]` is for a critical review and `weights[1]` for a positive one. Each has a row for
    each feature and for the bias, and a column for the ratio and for the log odds.
    """
    critical, positive = (features @ side[:-1] + side[-1] for side in weights)
    ratio, log_odds = np.where(np.asarray(stars > 3)[..., None], positive, critical).T
    log_odds = log_odds + logarithms(fast[..., 1]) - logarithms(1 - fast[..., 1])
    return np.stack([np.clip(fast[..., 0] + ratio, 0, 1), (1 + np.tanh(log_odds / 2)) / 2], axis=-1)
