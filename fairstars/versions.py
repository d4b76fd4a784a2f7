"""Which of two events for one review is the newer.

A version is 21 bytes that sort in the order of the contract: the event's own time, then its
record's timestamp, offset and partition. It depends on the record alone, so every worker and
every replay picks the same winner.
"""

from typing import Any, NamedTuple

from fairstars.events import END_OF_TIME, Event

# On a record that stands for an earlier one, and must keep that one's place in the order.
VERSION_HEADER = "fairstars-version"

TIME_BYTES = 7  # A version begins with the time that its event states, in microseconds.

_BYTES = 21
_LAST_MILLISECOND = int(END_OF_TIME * 1000)
_ERASED = 1 << 15  # The top bit of the partition, which is the least step up that keeps a position.


class Position(NamedTuple):
    """Where a record was first published in the reviews topic."""

    partition: int
    offset: int


def version(event: Event, timestamp_ms: int, partition: int, offset: int) -> bytes:
    """The version of an event that arrived in the given record. A timestamp of 0 is none.

    A stated time counts for no more than its record's, or it would outrank later deletes. This
    rises with both times, so edits that are sent in order stay in order, whatever the clocks.
    """
    if timestamp_ms < 0:
        timestamp_ms = 0
    elif timestamp_ms > _LAST_MILLISECOND:
        timestamp_ms = _LAST_MILLISECOND
    seconds = event.created_at if event.updated_at is None else event.updated_at
    if seconds is None:
        micros = 0 if event.backfill else timestamp_ms * 1000
    elif (micros := round(seconds * 1e6)) > timestamp_ms * 1000 > 0:
        micros = timestamp_ms * 1000
    if event.backfill:
        timestamp_ms = 0
    return (micros << 112 | timestamp_ms << 64 | offset << 16 | partition).to_bytes(_BYTES)


def version_of(event: Event, record: Any) -> bytes:
    """The version of a record's event. Pass the record through `copies.original` first."""
    if record.headers:
        for name, value in record.headers:
            if name == VERSION_HEADER and value and len(value) == _BYTES:
                return value
    return version(event, record.timestamp, record.partition, record.offset)


def erased(version: bytes) -> bytes:
    """The version of the delete that takes this version's place, and yields to every newer one."""
    return (int.from_bytes(version) | _ERASED).to_bytes(_BYTES)


def withdrawn(version: bytes) -> bytes:
    """The version of a delete that stands only until a rebuild reads this one's record again."""
    return (int.from_bytes(version) + (1 << 112)).to_bytes(_BYTES)


def upgraded(stored: bytes, now_ms: int) -> bytes:
    """Today's version for one of store format 1, in which a stated time had no limit.

    A backfill's version does not hold its record's timestamp, so its limit is `now_ms`.
    """
    limit = (int.from_bytes(stored[7:13]) or now_ms) * 1000
    return limit.to_bytes(7) + stored[7:] if 0 < limit < int.from_bytes(stored[:7]) else stored


def position(version: bytes) -> Position:
    """The record that a version arrived in."""
    return Position(int.from_bytes(version[19:21]) & ~_ERASED, int.from_bytes(version[13:19]))


def event_time(version: bytes) -> float:
    """The epoch seconds that a version is ordered by."""
    return int.from_bytes(version[:7]) / 1e6


def record_time(version: bytes) -> float:
    """The epoch seconds of the record that a version arrived in, or 0 for history."""
    return int.from_bytes(version[7:13]) / 1000
