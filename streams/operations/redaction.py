"""What a purge keeps of each record: all of it, unless it holds an erased review."""

import re
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from typing import Any

import msgspec

from fairstars.errors import FairstarsError, InvalidEvent
from fairstars.events import DeadLetter, Event, Review, ReviewEvent, VoteCount, encode_event
from fairstars.kafka.copies import Original
from fairstars.kafka.publishing import votes_key
from fairstars.kafka.raw_io import read_positions
from fairstars.mapping.names import MEANINGS, plain
from fairstars.moderation import decision_record, read_decision
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.versions import Position, erased
from streams.kafka.registry import stored_decoder
from streams.operations.erase import delete_record
from streams.pipeline.erasures import Erasures

# A refused event need not parse, so its fields are found by their names, at any depth.
_FIELD = re.compile(rb'"((?:[^"\\]|\\.){1,200})"\s*:\s*("(?:[^"\\]|\\.){1,1600}"|-?\d{1,256})?')
_CONTENT = {"text", "title", "stars"}


class Redaction:
    """Its methods are `Edit`s. `unreadable` gathers the records that may be anyone's."""

    def __init__(self, settings: Settings, erasures: Erasures) -> None:
        self.unreadable: set[Position] = set()
        self._settings, self._erasures = settings, erasures
        self._decoder = stored_decoder(database := Database(settings))
        self._mapping_lost = not (
            self._decoder.mapping or database.ask("EXISTS", database.keys.settings)
        )
        chosen = self._decoder.mapping.columns
        self._meanings = {
            name: field
            for name, (field, rank) in MEANINGS.items()
            if field not in chosen or not rank
        } | {plain("".join(name.split(".")[-2:])): field for field, name in chosen.items()}

    def of_event(self, record: Any) -> Any:
        """A delete takes an erased review's place, or a replay would revive the one before it."""
        if self._mapping_lost and self._needs_mapping(record):
            raise FairstarsError(
                "Redis does not hold the workers' mapping, so the authors of the site's own rows "
                "are unknown: start a worker, and run this again"
            )
        try:
            event, version = self._decoder.read(record)
        except InvalidEvent:
            if decision := read_decision(record):
                kept = self._erasures.redacted(decision)
                return (
                    record if kept is decision else _in_place_of(record, *decision_record(kept[1]))
                )
            # With no review in it, a record that names a user is something else, and stays.
            return None if self._names_erased(record, with_review=True) else record
        if isinstance(event, Review):
            if not self._erasures.cover(event, version, record.timestamp):
                return self._without_before(record)
            version = erased(version)
        elif not (
            self._names_erased(record, event) or self._keyed_by_erased(record, event.review_id)
        ):
            return record
        elif isinstance(event, VoteCount):
            return _in_place_of(record, votes_key(event.review_id), encode_event(event))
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

    def _needs_mapping(self, record: Any) -> bool:
        with suppress(InvalidEvent):
            row = self._decoder.unwrap(record).row
            ours = "fairstars" in row or row.keys() <= {
                *ReviewEvent.__struct_fields__,
                "fairstars_event",
            }
            return len(row) > 2 and not (ours or "user_id" in self._decoder.columns(row))
        return False

    def _without_before(self, record: Any) -> Any:
        """An update may have taken a review from an erased user, whose row is still in `before`."""
        if record.value[:1] == b"{" and b'"before"' not in record.value:
            return record
        row = self._decoder.unwrap(record)
        if not (row.is_change and self._names_erased(record)):
            return record
        value = msgspec.json.encode({"op": "u", "after": row.row})
        headers = [header for header in record.headers if header[0] != "__value_schema_id"]
        kept = _in_place_of(record, record.key, value, headers)
        return record if self._names_erased(kept) else kept

    def _names_erased(
        self, record: Any, event: Event | None = None, *, with_review: bool = False
    ) -> bool:
        stated = (event.updated_at or event.created_at) if event else None
        seconds = min(record.timestamp / 1000, stated or inf)
        fields = list(self._fields(self._as_json(record)))
        return (not with_review or any(field in _CONTENT for field, _ in fields)) and any(
            erasure.covers(seconds, record.partition, record.offset)
            for field, value in fields
            if field == "user_id"
            for erasure in self._erasures.of(_text(value))
        )

    def _fields(self, json: bytes) -> Iterator[tuple[str | None, bytes | None]]:
        outer, end = "", 0
        for found in _FIELD.finditer(json):
            name = plain(found[1].decode(errors="replace"))
            if b"}" in json[end : found.start()]:
                outer = ""
            for each in (name, outer + name):  # as in "user": {"id": 7}
                yield self._meanings.get(each), found[2]
            end = found.end()
            if json[end : end + 1] == b"{":
                outer = name

    def _keyed_by_erased(self, record: Any, review_id: str) -> bool:
        key = (record.key or b"").decode(errors="replace")
        return key != review_id and bool(self._erasures.of(key))

    def _as_json(self, record: Any) -> bytes:
        value: bytes = record.value or b""
        framed = value[:1] == b"\0" or any(n == "__value_schema_id" for n, _ in record.headers)
        try:
            if value and framed:
                return msgspec.json.encode(self._decoder.parse(record, "value"))
        except InvalidEvent:
            self.unreadable.add(Position(record.partition, record.offset))
        return value


def _in_place_of(record: Any, *content: Any) -> Original:
    return Original(record.topic, record.partition, record.offset, record.timestamp, *content)


def _text(json: bytes | None) -> str | None:
    with suppress(ValueError):
        return str(msgspec.json.decode(json or b""))
    return None
