"""The paper's 11 features, and the two other readability scores that it tried."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairstars.events import Review
from fairstars.model import Model
from offline.metrics import whole_stars
from offline.papers.tagging import tag_each
from offline.tagger import COMPARATIVE_TAGS, Tagged, Tagger

STARS = ("1 star", "2 stars", "3 stars", "4 stars", "5 stars")
NAMES = ("Length", "Short", "Medium", "Long", *STARS, "ARI", "Comparatives")

_VOWELS = re.compile(r"[aeiouy]+")
_SILENT_ENDING = re.compile(r"(?<![aeiouyl])e$|(?<=[aeiouy]l)e$|(?<![aeiouytd])ed$")


@dataclass(frozen=True)
class Counts:
    """One entry for each review."""

    characters: np.ndarray
    words: np.ndarray
    sentences: np.ndarray
    ari: np.ndarray
    comparatives: np.ndarray
    polysyllables: np.ndarray

    @property
    def smog(self) -> np.ndarray:
        """McLaughlin's grade (1969)."""
        return 1.043 * np.sqrt(30 * self.polysyllables / self.sentences) + 3.1291

    @property
    def fog(self) -> np.ndarray:
        """Gunning's index (1952), with every word of three or more syllables as complex."""
        return 0.4 * (self.words / self.sentences + 100 * self.polysyllables / self.words)


def syllables(word: str) -> int:
    """An estimate from spelling: groups of vowels, less a silent ending."""
    return max(len(_VOWELS.findall(_SILENT_ENDING.sub("", word.lower()))), 1)


def count(reviews: Sequence[Review], tagger: Tagger) -> Counts:
    # These measures are the worker's own, and do not depend on the model's weights.
    measured = [scored.features for scored in Model.load(None).score(reviews)]
    plain = np.array([(m.characters, m.words or 1, m.sentences or 1, m.ari) for m in measured])
    tagged = np.array([_count_tokens(tokens) for tokens in tag_each(reviews, tagger)])
    return Counts(*plain.T, *tagged.T)


def _count_tokens(tokens: Tagged) -> tuple[int, int]:
    comparatives = sum(tag in COMPARATIVE_TAGS for _, tag in tokens)
    return comparatives, sum(len(word) > 4 and syllables(word) > 2 for word, _ in tokens)


def matrix(counts: Counts, stars: np.ndarray) -> np.ndarray:
    """A row for each review, with the columns of NAMES."""
    short, long = counts.characters < 100, counts.characters > 1000
    return np.column_stack(
        (
            counts.characters / 1000,
            short,
            ~short & ~long,
            long,
            np.eye(5)[whole_stars(stars) - 1],
            counts.ari,
            counts.comparatives / counts.words,
        )
    )


def replaced(features: np.ndarray, name: str, values: np.ndarray | float) -> np.ndarray:
    """A copy with other values in one column."""
    copy = features.copy()
    copy[:, NAMES.index(name)] = values
    return copy
