"""The whole text pass over one review."""

from typing import NamedTuple

import numpy as np

from fairstars.text.batch import Batch, longest
from fairstars.text.cleaning import GROWTH, clean
from fairstars.text.compiled import allocating_step, step
from fairstars.text.measures import Measures, measure
from fairstars.text.ngrams import SPANS, hash_fours, hash_ngrams
from fairstars.text.tokens import Tokens, split


class Buffers(NamedTuple):
    """Working space, used again for each text of a batch."""

    text: np.ndarray
    tokens: Tokens
    grams: np.ndarray


class Scan(NamedTuple):
    """What the pass found. The tokens and n-grams themselves are left in the buffers."""

    tokens: int
    key: np.uint64  # equal for texts that differ only in case, spacing and markup
    measures: Measures


@allocating_step
def buffers_for(batch: Batch) -> Buffers:
    room = longest(batch) + 2
    tokens = Tokens(np.empty(room, np.uint64), np.empty(room, np.int32))
    grams = np.empty((room, len(SPANS)), np.uint64)
    return Buffers(np.empty(GROWTH * room, np.uint8), tokens, grams)


@step
def scan_text(batch: Batch, i: int, buffers: Buffers) -> Scan:
    raw = batch.data[batch.offsets[i] : batch.offsets[i + 1]]
    length, characters = clean(raw, buffers.text, None, batch.format)
    text = buffers.text[:length]
    count = split(text, buffers.tokens)
    key = hash_ngrams(text, buffers.tokens, count, buffers.grams, batch.format)
    measures = measure(text, buffers.tokens, count, characters, batch.format)
    if measures.by_character:
        hash_fours(buffers.tokens, count, buffers.grams)
    return Scan(count, key, measures)
