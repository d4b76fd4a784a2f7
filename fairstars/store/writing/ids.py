"""The ids behind the row keys that a write meets. A row keeps its own, once it has one."""

import secrets
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from fairstars.store.writing.arrays import key_array, keyed, strings
from fairstars.store.writing.kernels.ids import KEYED, Index, find_keys, learn_ids
from fairstars.store.writing.kernels.memory import Strings

_SALT = secrets.randbits(63) | 1


class Named(NamedTuple):
    """Row keys, and the id of each."""

    keys: np.ndarray
    ids: Strings

    @classmethod
    def of(cls, ids: Mapping[bytes, str]) -> Self:
        return cls(key_array(ids), strings(list(map(str.encode, ids.values()))))


class Ids:
    """Each key has a position, in the order in which they came. An unknown one has -1."""

    def __init__(self) -> None:
        self.count = self.longest = 0
        self.index, self.strings = _EMPTY

    def add(self, *parts: Named) -> None:
        sizes = np.concatenate([ids.ends - ids.starts for _, ids in parts] or [[0]])
        self.longest = max(self.longest, int(sizes.max(initial=0)))
        keys = self.count + len(sizes)
        size = int(self.strings.ends[self.count - 1] + sizes.sum())
        if keys > len(self.index.keys) or size > len(self.strings.data):
            parts = Named(self.index.keys[: self.count], self.strings), *parts
            self.count, (self.index, self.strings) = 0, _table(keys * 3 // 2, 2 * size)
        for some, ids in parts:
            self.count = learn_ids(self.index, self.strings, self.count, keyed(some), ids)

    def find(self, keys: np.ndarray) -> np.ndarray:
        find_keys(self.index, keyed(keys), positions := np.empty(len(keys), np.int64))
        return positions

    def of(self, keys: np.ndarray) -> Strings:
        """An unknown id is empty."""
        (data, starts, ends), positions = self.strings, self.find(keys)
        return Strings(data, starts[positions], ends[positions])


def _table(keys: int, size: int) -> tuple[Index, Strings]:
    """It has one more string than keys, which stays empty."""
    slots = np.full(2 << keys.bit_length(), -1, np.int32)
    bounds = np.zeros(keys + 1, np.int64), np.zeros(keys + 1, np.int64)
    return Index(np.empty(keys, KEYED), slots, _SALT), Strings(np.empty(size, np.uint8), *bounds)


_EMPTY = _table(0, 0)
