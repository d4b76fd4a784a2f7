"""Learn which words mark a text as one that the model can read."""

from pathlib import Path

import numpy as np

from fairstars.model import folder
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
from fairstars.text.tokens import hash_word
from offline.training.corpus import Corpus

# Shares of the training reviews that a word must occur in.
_COMMON_SHARE = 0.005
_NATIVE_SHARE = 0.01  # for a word on the foreign list
_KNOWN_SHARE = 2e-5
_SMALL_CORPUS = 20_000


def fit_lexicon(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Return the lexicon, and which reviews are readable by it.

    The second round counts only the reviews that the first could read, so that a few stray
    reviews in another language do not make its words known.
    """
    lexicon = np.full(LEXICON_SLOTS, COMMON, np.int8)
    for _ in range(2):
        counts, readable = _count_readable(corpus, lexicon)
        lexicon = _lexicon(counts, int(readable.sum()))
    if len(corpus) < _SMALL_CORPUS:
        lexicon = _widened(lexicon, corpus)
    return lexicon, _count_readable(corpus, lexicon)[1]


def _widened(lexicon: np.ndarray, corpus: Corpus) -> np.ndarray:
    """A small corpus misses everyday words. If it is English, add those that the starter knows."""
    english = folder.load(folder.STARTER)[1].lexicon
    is_english = len(corpus) and _count_readable(corpus, english)[1].mean() > 0.5
    return np.maximum(lexicon, english) if is_english else lexicon


def _lexicon(counts: np.ndarray, reviews: int) -> np.ndarray:
    lexicon = np.full(LEXICON_SLOTS, UNKNOWN, np.int8)
    lexicon[counts >= max(2, _KNOWN_SHARE * reviews)] = KNOWN
    lexicon[counts >= max(3, _COMMON_SHARE * reviews)] = COMMON
    lines = Path(__file__).with_name("foreign_words.txt").read_text("utf-8").splitlines()
    words = " ".join(line for line in lines if not line.startswith("#")).split()
    slots = np.array([hash_word(word) % LEXICON_SLOTS for word in words])
    lexicon[slots[counts[slots] < _NATIVE_SHARE * reviews]] = FOREIGN
    return lexicon


def _count_readable(corpus: Corpus, lexicon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts, readable = np.zeros((LEXICON_SLOTS, 2), np.int32), np.empty(len(corpus), bool)
    for rows, batch in corpus.batches():
        _count_words(batch, rows.start + 1, lexicon, counts, readable[rows])
    return counts[:, 0], readable


@kernel
def _count_words(
    batch: Batch, first: int, lexicon: np.ndarray, counts: np.ndarray, readable: np.ndarray
) -> None:
    """A row of `counts` is how many reviews have the word, and the number of the last."""
    buffers = buffers_for(batch)
    text, tokens = buffers.text, buffers.tokens
    for i in range(size(batch)):
        count = scan_text(batch, i, buffers).tokens
        readable[i] = is_readable(lexicon, text, tokens, count)
        for token in range(count * readable[i]):
            slot = lexicon_slot(tokens.hashes[token])
            if is_lettered_word(text, tokens, token):
                counts[slot, 0] += counts[slot, 1] != first + i
                counts[slot, 1] = first + i
