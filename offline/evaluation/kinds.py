"""The star figures for each script, and for short reviews."""

import functools
import unicodedata
from collections import Counter

import numpy as np
from sklearn.metrics import mean_squared_error

from fairstars.events import ScoredReview
from offline.evaluation.scored import Scored
from offline.evaluation.statistics import grouped
from offline.findings import Cell, Finding, Table, require

SHORT = 60  # characters
_ENOUGH = 200  # characters, to tell a script
_COLUMNS = ("Reviews", "Unread share", "MSE", "MSE of the mean", "Mean residual", "Helpfulness")
# By the first word of a letter's Unicode name.
_SCRIPTS = {"CJK": "Han", "IDEOGRAPHIC": "Han", "HIRAGANA": "Japanese", "KATAKANA": "Japanese"}


@functools.cache
def _script_of_letter(letter: str) -> str:
    name = unicodedata.name(letter, "Other").replace("-", " ").split()[0]
    return _SCRIPTS.get(name, name.title())


def script_of(text: str) -> str:
    """The script of most of a text's first letters. Han beside kana is Japanese."""
    start = unicodedata.normalize("NFKC", text[:_ENOUGH])
    if start.isascii():
        return "Latin" if any(map(str.isalpha, text)) else "No letters"
    counts = Counter(map(_script_of_letter, filter(str.isalpha, start)))
    if "Japanese" in counts:
        counts["Japanese"] += counts.pop("Han", 0)
    return counts.most_common(1)[0][0] if counts else "No letters"


def by_kind(data: Scored) -> Finding:
    texts = (review.text or "" for review in data.reviews)
    pairs = [pair for pair in zip(texts, data.scores, strict=True) if pair[0].strip()]
    require(len(pairs), 1, "review with a text")
    scripts = grouped(pairs, lambda pair: script_of(pair[0]))
    lengths = {
        f"Under {SHORT} characters": [pair for pair in pairs if len(pair[0]) < SHORT],
        f"{SHORT} or more": [pair for pair in pairs if len(pair[0]) >= SHORT],
    }
    by_size = sorted(scripts.items(), key=lambda item: (-len(item[1]), item[0]))
    return Finding(
        f"The {len(pairs):,} reviews that have a text. A script is not a language: Latin's unread "
        "share holds every Latin language that the model has not learnt. The star figures are of "
        "the texts that it reads, and helpfulness is its mean prediction for all.",
        [
            Table(
                f"By {kind}",
                (kind.title(), *_COLUMNS),
                [(name, *_figures([score for _, score in own])) for name, own in groups if own],
            )
            for kind, groups in (("script", by_size), ("length", lengths.items()))
        ],
    )


def _figures(scores: list[ScoredReview]) -> tuple[Cell, ...]:
    read = [(s.stars, s.predicted_stars) for s in scores if s.predicted_stars is not None]
    errors: tuple[Cell, ...] = None, None, None
    if read:
        stars, predicted = np.array(read).T
        errors = mean_squared_error(stars, predicted), stars.var(), np.mean(stars - predicted)
    helpfulness = float(np.mean([score.helpfulness for score in scores]))
    return len(scores), 1 - len(read) / len(scores), *errors, helpfulness
