"""Learn which words mark a text as one that the model can read."""

import numpy as np

from fairstars.model.language import (
    CHECK_SHIFT,
    CHECKS,
    COMMON,
    FOREIGN,
    KNOWN,
    LEXICON_SLOTS,
    TAGS,
    UNKNOWN,
    check_of,
    is_lettered_word,
    is_readable,
    lexicon_slot,
)
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text
from offline.training.corpus import Corpus
from offline.training.languages import ENGLISH, STRAY, languages_of, listed_hashes, listed_words

# Shares of a language's reviews that a word must occur in.
_COMMON_SHARE = 0.005
_NATIVE_SHARE = 0.01  # for a word that another language lists
_KNOWN_SHARE = 2e-5
_SHARED = -1  # in place of a check, in a slot of several words


def fit_lexicon(corpus: Corpus, english: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the lexicon, and which reviews are readable by it.

    Each language is counted apart, so that one with a small share of a site is still read. A
    site's own reviews miss everyday words, so English also gets those of the lexicon `english`.
    """
    languages, lexicon = languages_of(corpus), _foreign()
    for language in np.unique(languages[languages != STRAY]).tolist():
        lexicon = _merged(lexicon, _lexicon(corpus[languages == language], language))
        if language == ENGLISH and english is not None:
            lexicon = _merged(lexicon, english)
    readable = np.empty(len(corpus), bool)
    for rows, batch in corpus.batches():
        _mark_readable(batch, lexicon, readable[rows])
    return lexicon, readable


def _foreign() -> np.ndarray:
    """The lexicon of a model that has learnt no language."""
    lexicon = np.full(LEXICON_SLOTS, UNKNOWN, np.int8)
    for value in listed_hashes():
        lexicon[value % LEXICON_SLOTS] = TAGS[FOREIGN] + (value >> CHECK_SHIFT) % CHECKS
    return lexicon


def _merged(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A lexicon that knows the words of both."""
    (verdicts, checks), (other_verdicts, other_checks) = _opened(one), _opened(other)
    shared = (verdicts > 0) & (other_verdicts > 0) & (checks != other_checks)
    checks = np.where(shared, _SHARED, np.where(verdicts > 0, checks, other_checks))
    known = np.maximum(verdicts, other_verdicts)
    return np.where(known > 0, _closed(known, checks), one)


def _opened(lexicon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    verdicts, checks = lexicon.copy(), np.full(LEXICON_SLOTS, _SHARED, np.int8)
    for verdict, tag in TAGS.items():
        tagged = lexicon & -CHECKS == tag
        verdicts[tagged], checks[tagged] = verdict, lexicon[tagged] - tag
    return verdicts, checks


def _closed(verdicts: np.ndarray, checks: np.ndarray) -> np.ndarray:
    lexicon = verdicts.copy()
    for verdict, tag in TAGS.items():
        tagged = (verdicts == verdict) & (checks != _SHARED)
        lexicon[tagged] = tag + checks[tagged]
    return lexicon


def _lexicon(corpus: Corpus, language: int) -> np.ndarray:
    """The words of one language, less those that its reviews only quote from another."""
    tallies, last = np.zeros((CHECKS, LEXICON_SLOTS), np.uint16), np.zeros(LEXICON_SLOTS, np.int32)
    for rows, batch in corpus.batches():
        _count_words(batch, rows.start + 1, tallies, last)
    counts, verdicts = tallies.max(axis=0), np.full(LEXICON_SLOTS, UNKNOWN, np.int8)
    fewest = max(2, _KNOWN_SHARE * len(corpus))
    verdicts[counts >= fewest] = KNOWN
    verdicts[counts >= max(3, _COMMON_SHARE * len(corpus))] = COMMON
    others = (listed_words() != 0) & (listed_words() >> min(language, 31) & 1 == 0)
    verdicts[others & (counts < _NATIVE_SHARE * len(corpus))] = UNKNOWN
    checks, known = np.zeros(LEXICON_SLOTS, np.int8), tallies[:, verdicts > 0] >= fewest
    checks[verdicts > 0] = np.where(known.sum(axis=0) > 1, _SHARED, known.argmax(axis=0))
    return _closed(verdicts, checks)


@kernel
def _count_words(batch: Batch, first: int, tallies: np.ndarray, last: np.ndarray) -> None:
    """Count the reviews that have each word. `last` is the number of each slot's latest."""
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        for token in range(scan_text(batch, i, buffers).tokens):
            value = buffers.tokens.hashes[token]
            slot, check = lexicon_slot(value), check_of(value)
            if is_lettered_word(buffers.text, buffers.tokens, token) and last[slot] != first + i:
                tallies[check, slot] = min(tallies[check, slot] + 1, 0xFFFF)
                last[slot] = first + i


@kernel
def _mark_readable(batch: Batch, lexicon: np.ndarray, readable: np.ndarray) -> None:
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        count = scan_text(batch, i, buffers).tokens
        readable[i] = is_readable(lexicon, buffers.text, buffers.tokens, count)
