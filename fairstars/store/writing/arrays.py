"""The row layouts as NumPy arrays."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fairstars.store import layout
from fairstars.store.keys import KEY_BYTES
from fairstars.store.layout import Layout
from fairstars.store.writing.kernels.ids import KEYED
from fairstars.store.writing.kernels.memory import Strings

KEY = np.dtype(f"S{KEY_BYTES}")
_DTYPES = {
    each: np.dtype(each.dtype)
    for each in (*layout.STATES.values(), *layout.ITEMS.values(), layout.MONTH)
}


@cache
def _plain(kind: str, size: int) -> np.dtype:
    return np.dtype(f"{kind}{size}")


def blank(kind: Layout[Any], count: int) -> np.ndarray:
    return np.zeros(count, _DTYPES[kind])


def key_array(keys: Iterable[bytes]) -> np.ndarray:
    """Each key must have all its bytes."""
    return np.frombuffer(bytearray().join(keys), KEY)


def keyed(keys: np.ndarray) -> np.ndarray:
    """Row keys as kernels take them."""
    return np.ascontiguousarray(keys).view(KEYED)


def strings(pieces: Sequence[bytes]) -> Strings:
    sizes = np.fromiter(map(len, pieces), np.int64, len(pieces))
    ends = sizes.cumsum()
    return Strings(np.frombuffer(bytearray().join(pieces), np.uint8), ends - sizes, ends)


def pieces_of(strings: Strings) -> list[bytes]:
    data, spans = strings.data.tobytes(), (strings.starts.tolist(), strings.ends.tolist())
    return [data[start:end] for start, end in zip(*spans, strict=True)]


NO_STRINGS = strings([])


def read_states(kind: Layout[Any], packed: Sequence[bytes]) -> np.ndarray:
    return np.array(packed, f"S{kind.size}").view(_DTYPES[kind])


def read_items(kind: Layout[Any], packed: bytes) -> np.ndarray:
    dtype = _DTYPES[kind]
    return np.frombuffer(packed, f"S{kind.size}").astype(f"S{dtype.itemsize}").view(dtype)


def pack_items(kind: Layout[Any], items: np.ndarray, bounds: np.ndarray) -> Strings:
    packed, ends = as_strings(items).astype(_plain("S", kind.size), copy=False), bounds * kind.size
    return Strings(packed.view(np.uint8), ends[:-1], ends[1:])


def as_strings(records: np.ndarray) -> np.ndarray:
    return records.view(_plain("S", records.itemsize))


def as_bytes(records: np.ndarray) -> np.ndarray:
    return records.view(np.uint8).reshape(len(records), records.itemsize)


def take(records: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`records[chosen]`, which NumPy would copy field by field."""
    return records.view(_plain("V", records.itemsize))[chosen].view(records.dtype)


def join(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, likewise."""
    if len(parts) == 1:
        return parts[0]
    whole = _plain("V", parts[0].itemsize)
    return np.concatenate([part.view(whole) for part in parts]).view(parts[0].dtype)


def order_by(*keys: np.ndarray) -> np.ndarray:
    """What sorts by columns of row keys, in half the time of `np.lexsort`."""
    joined = np.empty((len(keys[0]), len(keys)), KEY)
    for at, column in enumerate(keys):
        joined[:, at] = column
    return joined.view(_plain("S", KEY_BYTES * len(keys)))[:, 0].argsort(kind="stable")


def rows_of(bounds: np.ndarray) -> np.ndarray:
    """The row of each item."""
    return np.arange(len(bounds) - 1).repeat(bounds[1:] - bounds[:-1])


def buckets_of(keys: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(keys).view(np.uint8)[::KEY_BYTES] >> 2
