"""Why a review got its scores. Each weight is measured by scoring again without its cause."""

import numpy as np
from msgspec import Struct

from fairstars.events import ScoredReview
from fairstars.model.helpfulness import HELPFULNESS_INPUTS, INPUT_GROUPS
from fairstars.model.occlusion import read_tokens, stars_without
from fairstars.model.scoring import helpfulness_from
from fairstars.model.unread import unread_texts
from fairstars.model.weights import Weights
from fairstars.text.batch import Batch

MAX_PHRASES = 12
_MAX_PHRASE_TOKENS = 4


class Phrase(Struct):
    """`text` is `review.text[start:end]`. Without it, predicted stars would be `weight` lower.

    A text with no word left has no predicted stars, and counts as 3, the middle of the scale.
    """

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


def star_phrases(weights: Weights, text: str, batch: Batch) -> list[Phrase]:
    """`batch` holds `text` alone."""
    pulls, is_word, continues, byte_spans = read_tokens(weights, batch)
    # A negator means nothing without the words that it negates, nor they without it.
    bounds = np.flatnonzero(np.append(~continues, True))
    units = _strongest_runs(np.add.reduceat(pulls * is_word, bounds[:-1]), is_word[bounds[:-1]])
    runs = [(bounds[first], bounds[last]) for first, last in units]
    whole, *partial = stars_without(weights, batch, np.array([(0, 0), *runs], np.int64))
    # A byte's character is the count of characters begun before it.
    characters = np.concatenate([[0], np.cumsum(batch.data & 0xC0 != 0x80)])
    phrases = []
    for (first, last), stars in zip(runs, partial, strict=True):
        start, end = characters[[byte_spans[first, 0], byte_spans[last - 1, 1]]].tolist()
        if weight := round(float(whole - stars), 3):
            phrases.append(Phrase(text[start:end], start, end, weight))
    return sorted(phrases, key=lambda phrase: -abs(phrase.weight))[:MAX_PHRASES]


def _strongest_runs(pulls: np.ndarray, is_word: np.ndarray) -> list[tuple[int, int]]:
    """Ranges: a strong word, and the words beside it that pull the same way."""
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


def helpfulness_factors(weights: Weights, inputs: np.ndarray, batch: Batch) -> list[Factor]:
    groups = {name: np.isin(HELPFULNESS_INPUTS, group) for name, group in INPUT_GROUPS.items()}
    if unread_texts(weights.helpfulness.stand_in, batch)[0]:
        groups = {"stars": groups["stars"], "length": ~groups["stars"]}
    changed = list(groups.values())
    rows = np.vstack([inputs, np.where(changed, weights.typical_inputs, inputs)])
    whole, *partial = helpfulness_from(weights.helpfulness.network, rows)[0].tolist()
    factors = [
        Factor(name, round(whole - ratio, 3) + 0.0)
        for name, ratio in zip(groups, partial, strict=True)
    ]
    return sorted(factors, key=lambda factor: -abs(factor.weight))
