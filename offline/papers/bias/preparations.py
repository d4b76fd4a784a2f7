"""The paper's four ways to turn a text into words."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from nltk.stem import PorterStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from offline.tagger import Tagged

RAW, STEMS, ADJECTIVES, NEGATION = "Raw tokens", "Stems", "Adjectives and adverbs", "Negation"

_NEGATORS = frozenset({"no", "not", "isn't", "wasn't", "aren't", "weren't"})
_NEGATED_WORDS = 2
_WORD = re.compile(r"\w+(?:'\w+)*")
_stem = lru_cache(maxsize=200_000)(PorterStemmer().stem)


def raw(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def stems(words: Iterable[str]) -> list[str]:
    return [_stem(word) for word in words if word not in ENGLISH_STOP_WORDS]


def adjectives(tokens: Tagged) -> list[str]:
    return [word.lower() for word, tag in tokens if tag.startswith(("JJ", "RB"))]


def negated(words: Iterable[str]) -> Iterator[str]:
    """Stems, with the two words after a negator as "not-word".

    Negation comes first, because "no" and "not" are stop words themselves.
    """
    left = 0
    for word in words:
        if word in _NEGATORS:
            left = _NEGATED_WORDS
            continue
        for stem in stems([word]):
            yield f"not-{stem}" if left else stem
        left = max(left - 1, 0)
