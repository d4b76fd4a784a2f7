"""Many texts as one block of UTF-8, which is what a kernel can read."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fairstars.text.compiled import step

# Raise this when the text pass or a model's arrays change meaning.
FORMAT = 2


class Batch(NamedTuple):
    """Text i is `data[offsets[i]:offsets[i + 1]]`."""

    data: np.ndarray
    offsets: np.ndarray
    format: int  # of the model that reads it, which must see the tokens that it was trained on


def encode(texts: Iterable[str | None]) -> list[bytes]:
    """UTF-8, in which a lone surrogate stays one character, so that positions hold."""
    return [text.encode("utf-8", "surrogatepass") if text else b"" for text in texts]


def pack(texts: Sequence[bytes], format: int = FORMAT) -> Batch:
    offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    return Batch(np.frombuffer(b"".join(texts), np.uint8), offsets, format)


@step
def size(batch: Batch) -> int:
    return len(batch.offsets) - 1


@step
def longest(batch: Batch) -> int:
    most = 0
    for i in range(size(batch)):
        most = max(most, batch.offsets[i + 1] - batch.offsets[i])
    return most
