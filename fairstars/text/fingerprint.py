"""A hash that copies of one text share. It is stored, so a change to it needs a rescore."""

from collections.abc import Iterable

import numpy as np

from fairstars.text.batch import Batch, encode, pack, size
from fairstars.text.cleaning import GROWTH, clean
from fairstars.text.compiled import kernel
from fairstars.text.tokens import KINDS, WORD

# In bytes of letters and digits. Strangers do write the same short text. Only the start of a long
# one counts, which bounds the cost, and sees through a changed ending.
_FEWEST, _MOST = 30, 160
_READ = 2 * _MOST  # room for spaces, punctuation and markup

_KEPT = np.array([KINDS[byte] == WORD and chr(byte) not in "'_" for byte in range(256)])
_MIX, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def fingerprints(texts: Iterable[str | None]) -> np.ndarray:
    """Blind to case, spacing, punctuation and markup; 0 for a text that is too short to tell."""
    return _fingerprints(pack(encode([text and text[:_READ] for text in texts]))).view(np.int64)


@kernel
def _fingerprints(batch: Batch) -> np.ndarray:
    hashes = np.zeros(size(batch), np.uint64)
    text, words = np.empty(GROWTH * (_READ + 4), np.uint8), np.empty(_MOST // 8, np.uint64)
    letters = words.view(np.uint8)
    for i in range(size(batch)):
        start = batch.offsets[i]
        raw = batch.data[start : min(batch.offsets[i + 1], start + _READ)]
        length, _ = clean(raw, text, None, 1)
        at = count = 0
        while at < length and count < _MOST:
            byte = text[np.uint64(at)]
            letters[np.uint64(count)] = byte | 0x20 * (byte < 0x80)
            at, count = at + 1, count + _KEPT[byte]
        if count >= _FEWEST:
            letters[count:] = 0
            for word in words:
                mixed = (hashes[i] ^ word) * _MIX
                hashes[i] = mixed ^ mixed >> _SHIFT
    return hashes
