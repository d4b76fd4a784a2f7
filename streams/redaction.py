"""What a purge keeps of each record: all of it, unless it holds an erased review."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from fairstars.copies import Original
from fairstars.errors import InvalidEvent
from fairstars.events import DeadLetter, Review, VoteCount
from fairstars.moderation import decision_record, read_decision
from fairstars.publishing import votes_key
from fairstars.records import read_positions
from fairstars.settings import Settings
from fairstars.versions import Position, erased, version_of
from streams.erasure import delete_record
from streams.erasures import Erasures
from streams.registry import Registry
from streams.scoring import decoder

# A refused event need not parse, so its fields are found by their names.
_USER = re.compile(rb'"user_id"\s*:\s*("(?:[^"\\]|\\.){1,1600}"|-?\d{1,256})')
_CONTENT = re.compile(rb'"(?:text|title|stars)"\s*:')


class Redaction:
    """Its methods are `Edit`s. `unreadable` gathers the records that may be anyone's."""

    def __init__(self, settings: Settings, erasures: Erasures) -> None:
        self.unreadable: set[Position] = set()
        self._settings, self._erasures = settings, erasures
        self._registry = Registry(settings.registry_url)
        self._decode = decoder(self._registry)

    def of_event(self, record: Any) -> Any:
        """A delete takes an erased review's place, or a replay would revive the one before it."""
        try:
            event = self._decode(record.value, record.key)
        except InvalidEvent:
            if decision := read_decision(record):
                kept = self._erasures.redacted(decision)
                return (
                    record if kept is decision else _in_place_of(record, *decision_record(kept[1]))
                )
            # With no review in it, a record that names a user is something else, and stays.
            return None if self._names_erased(record, _CONTENT) else record
        version = version_of(event, record)
        if isinstance(event, Review):
            if not self._erasures.cover(event, version, record.timestamp):
                return record
            version = erased(version)
        elif not (self._names_erased(record) or self._keyed_by_erased(record, event.review_id)):
            return record
        elif isinstance(event, VoteCount):
            return _in_place_of(record, votes_key(event.review_id), msgspec.json.encode(event))
        key, value, _, headers, _ = delete_record(event.review_id, version)
        return _in_place_of(record, key, value, headers)

    def of_letter(self, record: Any) -> Any:
        try:
            letter = msgspec.json.decode(record.value or b"", type=DeadLetter)
        except (ValueError, RecursionError):
            return record
        at = Position(letter.partition, letter.offset)
        cut = Original(letter.topic, *at, letter.timestamp, letter.key, letter.value)
        event = read_positions(self._settings, [at] if letter.truncated else []).get(at, cut)
        return record if self.of_event(event) is event else None

    def _names_erased(self, record: Any, needed: re.Pattern[bytes] | None = None) -> bool:
        json = self._as_json(record)
        return (needed is None or bool(needed.search(json))) and any(
            erasure.covers(record.timestamp / 1000, record.partition, record.offset)
            for user in _users(json)
            for erasure in self._erasures.of(user)
        )

    def _keyed_by_erased(self, record: Any, review_id: str) -> bool:
        key = (record.key or b"").decode(errors="replace")
        return key != review_id and bool(self._erasures.of(key))

    def _as_json(self, record: Any) -> bytes:
        value: bytes = record.value or b""
        try:
            if value[:1] == b"\0" and (reader := self._registry.reader_of(value)):
                return msgspec.json.encode(reader.fields(value[5:]))
        except InvalidEvent:
            self.unreadable.add(Position(record.partition, record.offset))
        return value


def _in_place_of(record: Any, *content: Any) -> Original:
    return Original(record.topic, record.partition, record.offset, record.timestamp, *content)


def _users(json: bytes) -> Iterator[str]:
    for found in _USER.finditer(json):
        with suppress(ValueError):
            yield str(msgspec.json.decode(found[1]))
