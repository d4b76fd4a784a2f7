"""Let kernels write commands, in a buffer that grows as they need."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from fairstars.store.keys import Keys, Kind
from fairstars.store.session import Call
from fairstars.store.writing.arrays import NO_STRINGS, strings
from fairstars.store.writing.kernels.memory import Strings
from fairstars.store.writing.kernels.resp import COMMAND, Full, Wire
from fairstars.store.writing.kernels.words import words_of

_LEAST_BYTES = 16_384
_COMMAND_BYTES = 64  # a guess, so the whole wire grows if commands are shorter


@lru_cache(16)
def words(keys: Keys, kind: Kind, fences: tuple[bytes, ...]) -> Strings:
    return strings([word.encode() for word in words_of(keys, kind, fences)])


class Frames:
    """`size` is a guess at the bytes to come."""

    def __init__(self, size: int, words: Strings = NO_STRINGS) -> None:
        self.wire = _wire(size + _LEAST_BYTES, words)

    def write(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Run a kernel whose first argument is a Wire. It must be safe to run again."""
        commands, size = self.wire.used.tolist()
        while True:
            try:
                return kernel(old := self.wire, *arguments)
            except Full:
                self.wire = new = _wire(4 * len(old.data), old.words)
                new.commands[:commands], new.data[:size] = old.commands[:commands], old.data[:size]
                new.used[:] = commands, size

    @property
    def buckets(self) -> np.ndarray:
        """Each command's."""
        return self.wire.commands["bucket"][: self.wire.used[0]]

    def pieces(self) -> list[memoryview]:
        """Each command's bytes."""
        (commands, size), data = self.wire.used.tolist(), self.wire.data.data
        bounds = [*self.wire.commands["start"][:commands].tolist(), size]
        return [data[start:end] for start, end in pairwise(bounds)]

    def calls(self, primaries: Sequence[Any]) -> list[Call]:
        theirs = map(primaries.__getitem__, self.buckets.tolist())
        return list(zip(theirs, self.pieces(), strict=True))


def _wire(size: int, words: Strings) -> Wire:
    commands = np.empty(size // _COMMAND_BYTES, COMMAND)
    return Wire(np.empty(size, np.uint8), commands, np.zeros(2, np.int64), words)
