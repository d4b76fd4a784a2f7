"""Helpfulness for a text that the model cannot read, which it must neither punish nor reward.

Such a text gets the inputs of the average readable review with its stars and its size. Size counts
only up to the median review's, so that no amount of gibberish is better than an ordinary review.
"""

from typing import NamedTuple

import numpy as np

from fairstars.model.language import is_readable
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel, step
from fairstars.text.scan import Buffers, Scan, buffers_for, scan_text
from fairstars.text.tokens import WORD, kind_of, start_of

CAUSES = 6  # five stars, then the size
# One Chinese, Japanese or Korean character says about as much as half an English word.
_CHARACTER = 0.5
_SEEN_WORDS = 64  # of `Matches.seen`, which has a bit for each of 4,096 slots or more


class StandIn(NamedTuple):
    """A format 1 model has none: its `lexicon` is empty."""

    lexicon: np.ndarray  # what the helpfulness model reads, which a star model may not share
    line: np.ndarray  # causes by inputs
    largest: np.ndarray  # the median size


NO_STAND_IN = StandIn(
    np.zeros(0, np.int8), np.zeros((CAUSES, 0), np.float32), np.zeros(1, np.float32)
)


@step
def is_unread(stand_in: StandIn, buffers: Buffers, scan: Scan) -> bool:
    """A text with no words is not: there is nothing in it to miss."""
    if len(stand_in.lexicon) == 0 or scan.measures.words == 0:
        return False
    return not is_readable(stand_in.lexicon, buffers.text, buffers.tokens, scan.tokens)


@step
def share_of_star(stars: float, star: int) -> float:
    """A half star is half of each neighbour. `star` counts from 0."""
    return max(0.0, 1 - abs(stars - star - 1))


@step
def stand_in_inputs(
    stand_in: StandIn, buffers: Buffers, scan: Scan, stars: float, seen: np.ndarray, out: np.ndarray
) -> None:
    extent = min(_size(buffers, scan, seen[:_SEEN_WORDS]), stand_in.largest[0])
    for column in range(len(out)):
        out[column] = extent * stand_in.line[5, column]
        for star in range(5):
            out[column] += share_of_star(stars, star) * stand_in.line[star, column]


@step
def _size(buffers: Buffers, scan: Scan, seen: np.ndarray) -> float:
    """The logarithm of the words, less repeats. `seen` is clear before and after."""
    text, tokens, words = buffers.text, buffers.tokens, 0.0
    for i in range(scan.tokens):
        pair = buffers.grams[i, 1] >> np.uint64(40)
        word = (pair >> np.uint64(6)) % np.uint64(len(seen))
        bit = np.uint64(1) << pair % np.uint64(64)
        if kind_of(text, tokens, i) == WORD and not seen[word] & bit:
            start = start_of(text, tokens, i)
            words += _CHARACTER if text[start] >= 0xE0 and tokens.ends[i] - start == 3 else 1
        seen[word] |= bit
    for i in range(len(seen)):
        seen[i] = 0
    return np.log(1 + words)


@kernel
def causes_of(batch: Batch, stars: np.ndarray) -> np.ndarray:
    """A row for each text, for training."""
    causes, seen = np.empty((size(batch), CAUSES)), np.zeros(_SEEN_WORDS, np.uint64)
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        for star in range(5):
            causes[i, star] = share_of_star(stars[i], star)
        causes[i, 5] = _size(buffers, scan_text(batch, i, buffers), seen)
    return causes


@kernel
def unread_texts(stand_in: StandIn, batch: Batch) -> np.ndarray:
    unread, buffers = np.empty(size(batch), np.bool_), buffers_for(batch)
    for i in range(size(batch)):
        unread[i] = is_unread(stand_in, buffers, scan_text(batch, i, buffers))
    return unread
