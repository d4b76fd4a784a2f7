"""Hash the n-grams that end at each token."""

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.roles import CONJUNCTION, CONTRAST, MISSPELT, NEGATOR, respelt, roles_of
from fairstars.text.tokens import EMOJI, PAUSE, STOP, Tokens, kind_of

# The columns of `grams`, and how many tokens each covers.
SPANS = (1, 2, 3, 4)
ORDERS = 3  # and one more for a text that is read by character
NEGATION_REACH = 4

_MIX = np.uint64(0x9E3779B97F4A7C15)
_SECOND = np.uint64(0xC2B2AE3D27D4EB4F)
_NEGATED = np.uint64(0x165667B19E3779F9)
_EDGE = np.uint64(0x27D4EB2F165667C5)


@step
def hash_ngrams(
    text: np.ndarray, tokens: Tokens, count: int, grams: np.ndarray, format: int
) -> np.uint64:
    """Fill a row of `grams` for each token, and return one hash of them all.

    A word soon after a negator, in the same clause, is another word: "not very good".
    Format 1 neither respells contractions nor ends a negation at "and".
    """
    last = pair = key = _EDGE
    reach, ends_negation = 0, CONTRAST | CONJUNCTION * (format > 1)
    for i in range(count):
        value, kind = tokens.hashes[np.uint64(i)], kind_of(text, tokens, i)
        roles = roles_of(value)
        if roles & MISSPELT and format > 1:
            value = respelt(value)
        reach *= (kind != STOP) & (kind != PAUSE) & (kind != EMOJI) & (roles & ends_negation == 0)
        row = np.uint64(i)
        grams[row, 0] = (value + _NEGATED * np.uint64(reach > 0)) * _MIX
        grams[row, 2] = (pair * _SECOND + value) * _MIX
        pair = last * _SECOND + value
        grams[row, 1] = pair * _MIX
        last = value
        key = (key ^ key >> np.uint64(29) ^ value) * _MIX
        reach = max(reach - 1, NEGATION_REACH * (roles & NEGATOR))
    return key


@step
def hash_fours(tokens: Tokens, count: int, grams: np.ndarray) -> None:
    """Fill the last column, after `hash_ngrams`."""
    triple = _EDGE
    for i in range(count):
        grams[i, ORDERS] = (triple * _SECOND + tokens.hashes[i]) * _MIX
        triple = grams[i, ORDERS - 1]


@step
def plain_unigram(value: np.uint64) -> np.uint64:
    """The first n-gram of a token that is not negated."""
    return value * _MIX


@step
def is_negated(tokens: Tokens, grams: np.ndarray, token: int) -> bool:
    return grams[token, 0] == (tokens.hashes[token] + _NEGATED) * _MIX
