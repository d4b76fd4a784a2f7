"""A hash table from row keys to ids."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fairstars.store.keys import KEY_BYTES
from fairstars.store.writing.kernels.compiling import Bytes, Numbers, kernel, of, step
from fairstars.store.writing.kernels.memory import (
    Strings,
    big_endian,
    bytes_of,
    compare,
    copy,
    string,
)

# Numba would take an array of plain strings by a slow path, at each call.
KEYED = np.dtype([("key", f"S{KEY_BYTES}")])
Keys = Annotated[np.ndarray, of(KEYED)]


class Index(NamedTuple):
    keys: Keys
    slots: Annotated[np.ndarray, of(np.int32)]  # positions, or -1; a power of two, never full
    salt: int  # so that nobody can choose ids that collide


@kernel
def learn_ids(index: Index, ids: Strings, count: int, keys: Keys, new: Strings) -> int:
    """Add those that are neither known nor empty to the `count` so far. Returns the new count."""
    end = ids.ends[count - 1] if count else 0
    for at in range(len(keys)):
        id, slot = string(new, at), _slot(index, bytes_of(keys[at], "key"))
        if len(id) and index.slots[slot] < 0:
            copy(ids.data[end:], id)
            index.slots[slot], index.keys[count] = count, keys[at]
            ids.starts[count], ids.ends[count] = end, end + len(id)
            count, end = count + 1, end + len(id)
    return count


@kernel
def find_keys(index: Index, keys: Keys, positions: Numbers) -> None:
    for at in range(len(keys)):
        positions[at] = position(index, bytes_of(keys[at], "key"))


@step
def position(index: Index, key: Bytes) -> int:
    """Or -1."""
    return index.slots[_slot(index, key)]


@step
def _slot(index: Index, key: Bytes) -> int:
    last = len(index.slots) - 1
    slot: Any = (
        np.int64(np.uint64(big_endian(key[:8])) * np.uint64(index.salt) >> np.uint64(32)) & last
    )
    while index.slots[slot] >= 0 and compare(bytes_of(index.keys[index.slots[slot]], "key"), key):
        slot = (slot + 1) & last
    return slot
