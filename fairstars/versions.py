"""Which of two events for one review is the newer.

A version is 21 bytes that sort in the order of the contract: the event's own time, then its
record's timestamp, offset and partition. It depends on the record alone, so every worker and
every replay picks the same winner.
"""

from typing import NamedTuple

from fairstars.events import END_OF_TIME, Deletion, Review

_LAST_MILLISECOND = int(END_OF_TIME * 1000)


class Position(NamedTuple):
    """Where a record stands in the reviews topic."""

    partition: int
    offset: int


def version(event: Review | Deletion, timestamp_ms: int, partition: int, offset: int) -> bytes:
    """The version of an event that arrived in the given record."""
    if event.backfill or timestamp_ms < 0:
        timestamp_ms = 0
    elif timestamp_ms > _LAST_MILLISECOND:
        timestamp_ms = _LAST_MILLISECOND
    seconds = event.created_at if event.updated_at is None else event.updated_at
    micros = timestamp_ms * 1000 if seconds is None else round(seconds * 1e6)
    return (micros << 112 | timestamp_ms << 64 | offset << 16 | partition).to_bytes(21)


def position(version: bytes) -> Position:
    """The record that a version arrived in."""
    return Position(int.from_bytes(version[19:21]), int.from_bytes(version[13:19]))


def event_time(version: bytes) -> float:
    """The epoch seconds that a version is ordered by."""
    return int.from_bytes(version[:7]) / 1e6
