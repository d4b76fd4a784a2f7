"""The five features for a whole batch at once, in NumPy: faster than splitting each text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_WORD_LIST = b"""
more less better worse easier smaller larger bigger cheaper higher lower older younger longer
faster stronger greater fewer closer deeper earlier shorter harder lighter nicer heavier wider
"""
_SPACE, _STOP = b" ."
_BUCKETS = np.uint64(65521)
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)


def _folded(byte: int, stop: int) -> int:
    if byte > 127 or chr(byte).isalnum():
        return bytes([byte]).lower()[0]
    return stop if byte in b".!?" else _SPACE


_WITH_STOPS = bytes(_folded(byte, _STOP) for byte in range(256))
_WORDS_ONLY = bytes(_folded(byte, _SPACE) for byte in range(256))


def fasttext_line(text: bytes) -> bytes:
    """Lower-case words, ending as fastText's training lines do."""
    return text.translate(_WORDS_ONLY) + b"\n"


def _words(texts: Sequence[bytes]) -> tuple[np.ndarray, ...]:
    """Each word's start, length and fingerprint, and whether a sentence ends with it."""
    joined = b" ".join([b"", *texts, b" " * 8]).translate(_WITH_STOPS)
    data = np.frombuffer(joined, np.uint8)
    in_word = data > _STOP
    edges = np.flatnonzero(in_word[1:] != in_word[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    lengths = ends - starts
    eight_bytes = np.ndarray(len(data) - 7, "<u8", joined, strides=(1,))
    prints = (eight_bytes[starts] & _MASKS.take(lengths, mode="clip")) + lengths.view(np.uint64)
    return starts, lengths, prints, data.take(ends) == _STOP


def _comparatives() -> np.ndarray:
    prints = _words([_WORD_LIST])[2]
    table = np.zeros(_BUCKETS, np.uint64)
    table[prints % _BUCKETS] = prints
    return table


_COMPARATIVES = _comparatives()


def measure_texts(texts: Sequence[str], encoded: Sequence[bytes]) -> list[np.ndarray]:
    """Columns of characters, words, sentences, ARI and comparative index."""
    starts, lengths, prints, stops = _words(encoded)
    bounds = starts.searchsorted(np.cumsum([0, *(len(text) + 1 for text in encoded)]))

    def count(flags: np.ndarray) -> np.ndarray:
        return np.diff(np.flatnonzero(flags).searchsorted(bounds))

    words = np.diff(bounds)
    stops[bounds[1:][words > 0] - 1] = True
    sentences = count(stops)
    letters = np.diff(np.concatenate([[0], lengths.cumsum()])[bounds])
    comparatives = count(_COMPARATIVES.take((prints % _BUCKETS).view(np.int64)) == prints)
    some = np.maximum(words, 1)
    ari = np.where(words, readability(letters, some, np.maximum(sentences, 1)), 0)
    characters = np.array([len(text) for text in texts])
    return [characters, words, sentences, ari.round(2), (comparatives / some).round(4)]


def readability(letters: Any, words: Any, sentences: Any) -> Any:
    """ARI, of numbers or of arrays."""
    return 4.71 * letters / words + 0.5 * words / sentences - 21.43
