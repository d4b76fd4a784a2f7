"""How a record keeps its place when a purge copies it to the end of its partition.

A purge writes a `Copies` record, then the copies in their first order, and then deletes all
that stands before the `Copies` record. Live records may lie among the copies.
"""

import struct
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

ORIGIN_HEADER = "fairstars-origin"
OURS = b'{"fairstars":'  # How the value of a record that is no review event begins.

_ORIGIN = struct.Struct(">qQ")  # timestamp, offset


class Original(NamedTuple):
    """A record, with the offset and timestamp that it was first published with."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()


class Copies(Struct, tag_field="fairstars", tag="copies"):
    """Records from `kept_from` on follow as copies. `index` has every `step`-th one's offset."""

    format: int
    kept_from: int
    step: int
    index: list[int]

    def before(self, offset: int) -> int:
        """How many copies surely come before that of `offset`."""
        return max(0, bisect_right(self.index, offset) - 1) * self.step


def read_copies(value: bytes | None) -> Copies | None:
    try:
        ours = value is not None and value.startswith(OURS)
        return msgspec.json.decode(value or b"", type=Copies) if ours else None
    except (ValueError, RecursionError):
        return None


def origin_header(record: Any) -> tuple[str, bytes]:
    return ORIGIN_HEADER, _ORIGIN.pack(record.timestamp, record.offset)


def original(record: Any) -> Any:
    """The record that this is a copy of; or, if it is no copy, the very same object."""
    for name, value in record.headers or ():
        if name == ORIGIN_HEADER and value and len(value) == _ORIGIN.size:
            timestamp, offset = _ORIGIN.unpack(value)
            if offset < record.offset:
                own = [header for header in record.headers if header[0] != ORIGIN_HEADER]
                return Original(
                    record.topic, record.partition, offset, timestamp, record.key, record.value, own
                )
    return record
