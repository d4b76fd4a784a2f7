"""Learn which words mark a text as one that the model can read."""

import numpy as np

from fairstars.model.language import (
    COMMON,
    FOREIGN,
    KNOWN,
    LEXICON_SLOTS,
    UNKNOWN,
    is_lettered_word,
    is_readable,
    lexicon_slot,
)
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text
from offline.training.corpus import Corpus
from offline.training.languages import ENGLISH, STRAY, languages_of, listed_words

# Shares of a language's reviews that a word must occur in.
_COMMON_SHARE = 0.005
_NATIVE_SHARE = 0.01  # for a word that another language lists
_KNOWN_SHARE = 2e-5


def fit_lexicon(corpus: Corpus, english: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the lexicon, and which reviews are readable by it.

    Each language is counted apart, so that one with a small share of a site is still read. A
    site's own reviews miss everyday words, so English also gets those of the lexicon `english`.
    """
    languages, lexicon = languages_of(corpus), np.full(LEXICON_SLOTS, FOREIGN, np.int8)
    for language in np.unique(languages[languages != STRAY]).tolist():
        lexicon = np.maximum(lexicon, _lexicon(corpus[languages == language], language))
        if language == ENGLISH and english is not None:
            lexicon = np.maximum(lexicon, english)
    readable = np.empty(len(corpus), bool)
    for rows, batch in corpus.batches():
        _mark_readable(batch, lexicon, readable[rows])
    return lexicon, readable


def _lexicon(corpus: Corpus, language: int) -> np.ndarray:
    tallies = np.zeros((LEXICON_SLOTS, 2), np.int32)
    for rows, batch in corpus.batches():
        _count_words(batch, rows.start + 1, tallies)
    counts, lexicon = tallies[:, 0], np.full(LEXICON_SLOTS, UNKNOWN, np.int8)
    lexicon[counts >= max(2, _KNOWN_SHARE * len(corpus))] = KNOWN
    lexicon[counts >= max(3, _COMMON_SHARE * len(corpus))] = COMMON
    others = (listed_words() != 0) & (listed_words() >> min(language, 31) & 1 == 0)
    lexicon[others & (counts < _NATIVE_SHARE * len(corpus))] = FOREIGN
    return lexicon


@kernel
def _count_words(batch: Batch, first: int, tallies: np.ndarray) -> None:
    """A row of `tallies` is how many reviews have the word, and the number of the last."""
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        for token in range(scan_text(batch, i, buffers).tokens):
            slot = lexicon_slot(buffers.tokens.hashes[token])
            if is_lettered_word(buffers.text, buffers.tokens, token):
                tallies[slot, 0] += tallies[slot, 1] != first + i
                tallies[slot, 1] = first + i


@kernel
def _mark_readable(batch: Batch, lexicon: np.ndarray, readable: np.ndarray) -> None:
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        count = scan_text(batch, i, buffers).tokens
        readable[i] = is_readable(lexicon, buffers.text, buffers.tokens, count)
