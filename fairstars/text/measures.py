"""Count words, sentences and comparatives, and work out readability."""

from typing import NamedTuple

import numpy as np

from fairstars.text.cleaning import JOINER
from fairstars.text.comparatives import is_candidate, is_comparative
from fairstars.text.compiled import step
from fairstars.text.emoji import MOODS
from fairstars.text.roles import ABBREVIATION, roles_of
from fairstars.text.tokens import KINDS, STOP, WORD, Tokens, kind_of


class Measures(NamedTuple):
    characters: int
    letters: int  # and digits, as ARI counts them
    capitals: int
    exclamations: int
    questions: int
    words: int
    sentences: int
    comparatives: int
    emoji: int
    by_character: bool  # most of its tokens are single characters, as in Japanese or Korean


@step
def measure(text: np.ndarray, tokens: Tokens, count: int, characters: int, format: int) -> Measures:
    letters, capitals, exclamations, questions, emoji, apart = _count_bytes(text)
    words = sentences = comparatives = 0
    unfinished = abbreviated = False
    for i in range(count):
        kind, roles = kind_of(text, tokens, i), roles_of(tokens.hashes[np.uint64(i)])
        finished = unfinished & (kind == STOP) & (not abbreviated)
        words += kind == WORD
        sentences += finished
        if is_candidate(text, tokens, i, roles):
            comparatives += is_comparative(text, tokens, count, i)
        unfinished = (unfinished & (not finished)) | (kind == WORD)
        abbreviated = roles & ABBREVIATION != 0
    sentences += unfinished
    words -= _count_joins(text) if apart else 0
    return Measures(
        characters,
        letters,
        capitals,
        exclamations,
        questions,
        words,
        sentences,
        comparatives,
        emoji,
        format > 1 and 2 * apart > count,
    )


@step
def _count_bytes(text: np.ndarray) -> tuple[int, int, int, int, int, int]:
    letters = capitals = exclamations = questions = emoji = apart = 0
    for i in range(len(text)):
        byte = text[np.uint64(i)]
        capital = np.uint8(byte - 65) < 26
        # A letter beyond ASCII counts once, by its first byte.
        letters += bool(
            capital | (np.uint8(byte - 97) < 26) | (np.uint8(byte - 48) < 10) | (byte >= 192)
        )
        capitals += bool(capital)
        exclamations += byte == 33
        questions += byte == 63
        emoji += byte <= MOODS
        apart += bool((byte == JOINER) | (np.uint8(byte - 0xE3) < 7))  # or Chinese or Japanese
    return letters, capitals, exclamations, questions, emoji, apart


@step
def _count_joins(text: np.ndarray) -> int:
    """The tokens that only continue a word."""
    joins = 0
    for i in range(1, len(text)):
        joins += (text[i - 1] == JOINER) & (KINDS[text[i]] == WORD)
    return joins


@step
def ari(measures: Measures) -> float:
    """The automated readability index (Senter and Smith, 1967), and 0 with no words."""
    if measures.words == 0:
        return 0.0
    word_length = measures.letters / measures.words
    return 4.71 * word_length + 0.5 * measures.words / measures.sentences - 21.43


@step
def comparative_index(measures: Measures) -> float:
    return measures.comparatives / max(measures.words, 1)
