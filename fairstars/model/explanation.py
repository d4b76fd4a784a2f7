"""Why a review got its scores. Each weight is measured by scoring again without its cause."""

import numpy as np
from msgspec import Struct

from fairstars.events import ScoredReview
from fairstars.model.helpfulness import HELPFULNESS_INPUTS, INPUT_GROUPS
from fairstars.model.occlusion import read_tokens, stars_without
from fairstars.model.scoring import helpfulness_from
from fairstars.model.stars import StarModel
from fairstars.model.weights import Weights
from fairstars.text.batch import encode, pack

MAX_PHRASES = 12
_MAX_PHRASE_TOKENS = 4


class Phrase(Struct):
    """`text` is `review.text[start:end]`. Without it, predicted stars would be `weight` lower."""

    text: str
    start: int
    end: int
    weight: float


class Factor(Struct):
    """Helpfulness is `weight` higher than if this were as in the average training review."""

    name: str
    weight: float


class Explanation(Struct):
    """Phrases and factors come strongest first. Phrases do not overlap."""

    scored: ScoredReview
    phrases: list[Phrase]
    factors: list[Factor]


def star_phrases(model: StarModel, text: str) -> list[Phrase]:
    batch = pack(encode([text]))
    pulls, is_word, byte_spans = read_tokens(model.table, batch)
    runs = _strongest_runs(pulls, is_word)
    whole, *partial = stars_without(model, batch, np.array([(0, 0), *runs], np.int64))
    # A byte's character is the count of characters begun before it.
    characters = np.concatenate([[0], np.cumsum(batch.data & 0xC0 != 0x80)])
    phrases = []
    for (first, last), stars in zip(runs, partial, strict=True):
        start, end = characters[[byte_spans[first, 0], byte_spans[last - 1, 1]]].tolist()
        if weight := round(float(whole - stars), 3):
            phrases.append(Phrase(text[start:end], start, end, weight))
    return sorted(phrases, key=lambda phrase: -abs(phrase.weight))[:MAX_PHRASES]


def _strongest_runs(pulls: np.ndarray, is_word: np.ndarray) -> list[tuple[int, int]]:
    """Ranges of tokens: a strong word, and the words beside it that pull the same way."""
    free = np.where(is_word, pulls, 0)
    runs: list[tuple[int, int]] = []
    while len(runs) < 2 * MAX_PHRASES and free.any():
        peak = int(np.abs(free).argmax())
        first, last = peak, peak + 1
        while last - first < _MAX_PHRASE_TOKENS:
            before = free[first - 1] / free[peak] if first else 0
            after = free[last] / free[peak] if last < len(free) else 0
            if max(before, after) < 0.3:
                break
            first, last = (first - 1, last) if before > after else (first, last + 1)
        free[first:last] = 0
        runs.append((first, last))
    return runs


def helpfulness_factors(weights: Weights, inputs: np.ndarray) -> list[Factor]:
    changed = [np.isin(HELPFULNESS_INPUTS, group) for group in INPUT_GROUPS.values()]
    rows = np.vstack([inputs, np.where(changed, weights.typical_inputs, inputs)])
    whole, *partial = helpfulness_from(weights.helpfulness.network, rows)[0].tolist()
    factors = [
        Factor(name, round(whole - ratio, 3) + 0.0)
        for name, ratio in zip(INPUT_GROUPS, partial, strict=True)
    ]
    return sorted(factors, key=lambda factor: -abs(factor.weight))
