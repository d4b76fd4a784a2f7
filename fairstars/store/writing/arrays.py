"""The row layouts as NumPy arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fairstars.store import layout
from fairstars.store.keys import KEY_BYTES
from fairstars.store.layout import STAMP_BYTES, Layout

KEY = np.dtype(f"S{KEY_BYTES}")
STAMP = np.dtype(f"S{STAMP_BYTES}")
_STAMP_PARTS = np.dtype([("header", f"V{STAMP_BYTES - 8}"), ("number", ">i8")])
_DTYPES = {
    each: np.dtype(each.dtype)
    for each in (*layout.STATES.values(), *layout.ITEMS.values(), layout.MONTH)
}


def blank(kind: Layout[Any], count: int) -> np.ndarray:
    return np.zeros(count, _DTYPES[kind])


def read_states(kind: Layout[Any], packed: Sequence[bytes]) -> np.ndarray:
    return np.array(packed, f"S{kind.size}").view(_DTYPES[kind])


def as_strings(records: np.ndarray) -> np.ndarray:
    return records.view(f"S{records.itemsize}")


def pack_states(states: np.ndarray) -> list[bytes]:
    """Each without its trailing zeros."""
    return as_strings(states).tolist()


def revisions_of(stamps: np.ndarray) -> np.ndarray:
    """The number that ends each stamp."""
    return stamps.view(_STAMP_PARTS)["number"].astype(np.int64)


def read_items(kind: Layout[Any], packed: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The items of several rows in one array, and each row's bounds in it."""
    dtype, bounds = _DTYPES[kind], np.zeros(len(packed) + 1, np.int64)
    items = np.frombuffer(b"".join(packed), f"S{kind.size}").astype(f"S{dtype.itemsize}")
    if len(items):
        bounds[1:] = np.fromiter(map(len, packed), np.int64, len(packed))
    return items.view(dtype), bounds.cumsum() // kind.size


def pack_items(kind: Layout[Any], items: np.ndarray, bounds: np.ndarray) -> list[bytes]:
    if not len(items):
        return [b""] * (len(bounds) - 1)
    packed = as_strings(items).astype(f"S{kind.size}").tobytes()
    return [packed[start:end] for start, end in pairwise((bounds * kind.size).tolist())]


def take(records: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`records[chosen]`, which NumPy would copy field by field."""
    return records.view(f"V{records.itemsize}")[chosen].view(records.dtype)


def join(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, likewise."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([part.view(f"V{part.itemsize}") for part in parts]).view(parts[0].dtype)


def rows_of(bounds: np.ndarray) -> np.ndarray:
    """The row of each item."""
    return np.arange(len(bounds) - 1).repeat(bounds[1:] - bounds[:-1])


def buckets_of(keys: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(keys).view(np.uint8)[::KEY_BYTES] >> 2
