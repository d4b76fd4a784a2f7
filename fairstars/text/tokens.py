"""Split a cleaned text into words, emoji and runs of punctuation, and hash each."""

import hashlib
from typing import NamedTuple

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.emoji import MOODS

SPACE, WORD, STOP, PAUSE, SIGN, EMOJI = range(6)


def _kind(character: str) -> int:
    if character > "\x7f" or character.isalnum() or character in "'_":
        return WORD
    if 1 <= ord(character) <= MOODS:
        return EMOJI
    if character in ".!?":
        return STOP
    return PAUSE if character in ",;:()" else SIGN if character > " " else SPACE


def _code(byte: int) -> int:
    return int.from_bytes(hashlib.sha256(bytes([byte]).lower()).digest()[:8])


KINDS = np.array([_kind(chr(byte)) for byte in range(256)], np.uint8)
_CODES = np.array([_code(byte) for byte in range(256)], np.uint64)
_TURN, _RETURN = np.uint64(7), np.uint64(57)


class Tokens(NamedTuple):
    """Each token's hash, and where it ends in the cleaned text."""

    hashes: np.ndarray
    ends: np.ndarray


def hash_word(word: str) -> int:
    """The hash that `split` gives a cleaned word, in either letter case."""
    value = 0
    for byte in word.encode():
        value = (value << 7 | value >> 57) % 2**64 ^ int(_CODES[byte])
    return value


@step
def split(text: np.ndarray, tokens: Tokens) -> int:
    """Fill `tokens`, which needs room for one more than the text has bytes. Return their count.

    The loop has no branch: word lengths are random, so a branch would be guessed wrong at
    nearly every word. Spaces are hashed into the next slot, which the next token overwrites.
    """
    count, value, previous = 0, np.uint64(0), KINDS[32]
    for i in range(len(text)):
        byte = text[np.uint64(i)]
        kind = KINDS[byte]
        count += (kind != previous) & (previous != SPACE)
        value = (value << _TURN | value >> _RETURN) & np.uint64(-np.int64(kind == previous))
        value ^= _CODES[byte]
        tokens.hashes[np.uint64(count)] = value
        tokens.ends[np.uint64(count)] = i + 1
        previous = kind
    return count + (previous != SPACE)


@step
def kind_of(text: np.ndarray, tokens: Tokens, token: int) -> int:
    return KINDS[text[np.uint64(tokens.ends[np.uint64(token)] - 1)]]


@step
def start_of(text: np.ndarray, tokens: Tokens, token: int) -> int:
    start, kind = tokens.ends[token] - 1, kind_of(text, tokens, token)
    while start > 0 and KINDS[text[start - 1]] == kind:
        start -= 1
    return start
