"""Count words, sentences and comparatives, and work out readability."""

from typing import NamedTuple

import numpy as np

from fairstars.text.comparatives import is_candidate, is_comparative
from fairstars.text.compiled import step
from fairstars.text.roles import ABBREVIATION, roles_of
from fairstars.text.tokens import STOP, WORD, Tokens, kind_of


class Measures(NamedTuple):
    characters: int
    letters: int  # and digits, as ARI counts them
    capitals: int
    exclamations: int
    questions: int
    words: int
    sentences: int
    comparatives: int


@step
def measure(text: np.ndarray, tokens: Tokens, count: int, characters: int) -> Measures:
    letters, capitals, exclamations, questions = _count_bytes(text)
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
    return Measures(
        characters, letters, capitals, exclamations, questions, words, sentences, comparatives
    )


@step
def _count_bytes(text: np.ndarray) -> tuple[int, int, int, int]:
    letters = capitals = exclamations = questions = 0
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
    return letters, capitals, exclamations, questions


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
