"""Tell the training reviews' languages apart: by script, and within Latin by frequent words."""

import functools
import tomllib
import unicodedata
from pathlib import Path

import numpy as np

from fairstars.model.language import LEXICON_SLOTS, is_lettered_word, lexicon_slot
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel, step
from fairstars.text.scan import buffers_for, scan_text
from fairstars.text.tokens import hash_word, start_of
from offline.training.corpus import Corpus

MIN_REVIEWS = 200  # to learn a language beside the commonest
STRAY = -1
_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
# Languages are numbered: Latin with no listed word, the listed ones, then each other script.
UNLISTED, ENGLISH = 0, 1 + list(_LISTS).index("English")
_FIRST_SCRIPT = 1 + len(_LISTS)
_SAME_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "HALFWIDTH": "CJK", "IDEOGRAPHIC": "CJK"}
_TOKENS = 100  # enough to tell


def listed_hashes() -> list[int]:
    return [hash_word(word) for words in _LISTS.values() for word in words.split()]


@functools.cache
def listed_words() -> np.ndarray:
    """For each slot of a lexicon, a bit for each language that lists its word."""
    bits = np.zeros(LEXICON_SLOTS, np.uint32)
    for language, words in enumerate(_LISTS.values(), 1):
        bits[[hash_word(word) % LEXICON_SLOTS for word in words.split()]] |= 1 << language
    return bits


@functools.cache
def _scripts() -> np.ndarray:
    """The language number of each character's script."""
    names = (unicodedata.name(chr(code), "LATIN").replace("-", " ") for code in range(0x10000))
    scripts = [_SAME_SCRIPT.get(script := name.partition(" ")[0], script) for name in names]
    scripts[:0x370] = ["LATIN"] * 0x370  # with its accents
    numbers = np.unique(scripts, return_inverse=True)[1]
    return np.where(numbers == numbers[0], UNLISTED, _FIRST_SCRIPT + numbers)


def languages_of(corpus: Corpus) -> np.ndarray:
    """Each review's language, or STRAY if there are too few reviews in it to learn it."""
    found, votes = np.zeros((2, len(corpus)), np.int64)
    for rows, batch in corpus.batches():
        _vote(batch, listed_words(), _scripts(), found[rows], votes[rows])
    # One word may be a name, or borrowed.
    sure = np.bincount(found, (votes > 1) | (found == UNLISTED), minlength=_FIRST_SCRIPT)
    learnt = sure >= MIN_REVIEWS
    learnt[np.bincount(found, minlength=1).argmax()] = True
    # Most texts with no listed word are only short.
    latin = 1 + sure[1:_FIRST_SCRIPT].argmax()
    if learnt[latin]:
        found[found == UNLISTED] = latin
    return np.where(learnt[found], found, STRAY)


@kernel
def _vote(
    batch: Batch, listed: np.ndarray, scripts: np.ndarray, found: np.ndarray, votes: np.ndarray
) -> None:
    """Write the language with the most words in each text, and their count."""
    buffers, tally = buffers_for(batch), np.empty(scripts.max() + 1, np.int32)
    text, tokens = buffers.text, buffers.tokens
    for i in range(size(batch)):
        tally[:] = 0
        for token in range(min(scan_text(batch, i, buffers).tokens, _TOKENS)):
            if is_lettered_word(text, tokens, token):
                script = scripts[_code_at(text, start_of(text, tokens, token))]
                tally[script] += script != UNLISTED
                bits = listed[lexicon_slot(tokens.hashes[token])] * (script == UNLISTED)
                for language in range(_FIRST_SCRIPT if bits else 0):
                    tally[language] += bits >> language & 1
        found[i] = tally.argmax()
        votes[i] = tally[found[i]]


@step
def _code_at(text: np.ndarray, at: int) -> int:
    lead = text[at] & 0xFF
    if lead < 0xE0:
        return lead if lead < 0x80 else (lead & 0x1F) << 6 | text[at + 1] & 0x3F
    return (lead & 0x0F) << 12 | (text[at + 1] & 0x3F) << 6 | text[at + 2] & 0x3F
