"""Read a record of the reviews topic, whatever its form, through the mapping."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, Protocol

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import (
    MAX_EVENT_BYTES,
    OWN_FORM,
    Deletion,
    Event,
    ReviewEvent,
    check_event,
    checked,
    decode_event,
    epoch_seconds,
    parse_json,
)
from fairstars.kafka.copies import OURS
from fairstars.mapping import Mapping
from fairstars.mapping.connect import Unwrapped, bare_key, key_fields, unwrap
from fairstars.mapping.names import candidates
from fairstars.mapping.rows import Row, RowReader, Unpublished, is_deleted, person
from fairstars.mapping.scales import OffScale
from fairstars.mapping.statuses import Condition, conditions
from fairstars.mapping.values import BLANKS, Unreadable, read_id
from fairstars.nesting import too_deep
from fairstars.versions import version_of

_REQUIRED = {"review_id", "business_id", "stars"}
_FIELDS = set(ReviewEvent.__struct_fields__)
_BASE64 = re.compile(r"(?=.*=$)(?:[A-Za-z0-9+/=]{4}){1,4}")
_UNDATED = Deletion("")


class _Event(ReviewEvent, gc=False):
    """An event's other fields are ignored, bar these few, which can only mean one thing."""

    body: Any = None
    customer_id: Any = None
    is_deleted: Any = None
    deleted_at: Any = None
    change: Any = msgspec.field(name="__deleted", default=None)
    operation: Any = msgspec.field(name="__op", default=None)


_decode = msgspec.json.Decoder(_Event).decode


class Schemas(Protocol):
    def parse(self, data: bytes, header: bytes | None) -> Any:
        """A key or value that was written with a registry's schema."""


class Decoder:
    """Its methods raise InvalidEvent, or Unavailable if a Schema Registry does not answer."""

    def __init__(self, mapping: Mapping, registry: Schemas | None = None) -> None:
        self.mapping = mapping
        self._mapped = bool(mapping)
        self._registry = registry
        self._rows = RowReader(mapping.scale, _read_time)
        self._id_column = lru_cache(maxsize=256)(self._find_id)
        self._layout = lru_cache(maxsize=256)(self._lay_out)

    def read(self, record: Any) -> tuple[Event, bytes]:
        """A record's event and its version. Pass the record through `copies.original` first."""
        value = record.value
        if value and not self._mapped and len(value) <= MAX_EVENT_BYTES and not too_deep(value):
            try:
                e = _decode(value)
                other = e.body or e.customer_id or e.is_deleted or e.deleted_at
                if (e.stars or e.deleted) and not (other or e.change or e.operation):
                    return (event := checked(e)), version_of(event, record)
            except (ValueError, RecursionError):
                pass  # The long way may mend it, and else says what is wrong.
        if value and value.startswith(OWN_FORM):
            return (event := decode_event(value)), version_of(event, record)
        if value and value.startswith(OURS):
            raise InvalidEvent("it begins as Fairstars's own records do, and is none of them")
        found = self.unwrap(record)
        event = self._event(record, found)
        # A log's order is the truth. A row's times need not move with it, and a delete has none.
        return event, version_of(_UNDATED if found.is_change else event, record)

    def unwrap(self, record: Any) -> Unwrapped:
        if record.value is None:
            return Unwrapped({}, deleted=True)
        return unwrap(self.parse(record, "value"))

    def parse(self, record: Any, part: str) -> Any:
        """The record's key or value, as it was written."""
        data, name = getattr(record, part), f"__{part}_schema_id"
        header = next((value for key, value in record.headers or () if key == name), None)
        if header or data[:1] == b"\0":
            if self._registry is None:
                raise InvalidEvent("only a worker reads what needs a Schema Registry")
            return self._registry.parse(data, header)
        return key_fields(data) if part == "key" else parse_json(data)

    def columns(self, row: Row) -> dict[str, str]:
        """The column of each field."""
        return self._layout(tuple(row))[0]

    def _event(self, record: Any, found: Unwrapped) -> Event:
        row = found.row
        if found.deleted:
            id = self._id_in(row)
            # Beside its key, a deleted row may have only blanks: 0 and "".
            return _deletion(id if id or (id == 0 and not record.key) else self._key_id(record))
        if "fairstars_event" in row:
            return check_event(row)
        if not found.is_change and self._may_be_event(row) and (event := _as_event(row)):
            return event
        columns, tests = self._layout(tuple(row))
        try:
            event = self._rows.event(row, columns, tests, {})
        except Unreadable as fault:
            raise _explained(fault, row, columns) from None
        # A misspelt option would otherwise remove every review or text, and say nothing.
        for test in tests if isinstance(event, Unpublished) else ():
            if test.column not in row and "" not in test.test:
                raise InvalidEvent(f"there is no column {test.column!r}, which --where names")
        if found.is_change:
            for field, name in self.mapping.columns.items():
                if name and field not in columns and "." not in name:
                    raise InvalidEvent(f"there is no column {name!r}, which --column names")
            self._check_key(record, event.review_id)
        return event

    def _may_be_event(self, row: Row) -> bool:
        """Whether the event format's rules come first, as the row is none of the mapping's."""
        if row.get("stars") is None:  # A delete or vote counts, unless the stars have another name.
            return row.keys() <= _FIELDS or (not self._mapped and "stars" not in self.columns(row))
        theirs = {field for field, name in self.mapping.columns.items() if name not in ("", field)}
        return not self._mapped or bool(theirs & _REQUIRED and theirs.isdisjoint(self.columns(row)))

    def _lay_out(self, names: tuple[str, ...]) -> tuple[dict[str, str], list[Condition]]:
        columns = {}
        for field, (best, *_) in candidates(names, self.mapping.columns).items():
            if len(best) > 1:
                raise InvalidEvent(
                    f"{field} could be {' or '.join(map(repr, best))}: choose with "
                    f"--column {field}=NAME"
                )
            columns[field] = best[0]
        return columns, conditions(names, columns, self.mapping.where)

    def _id_in(self, row: Row) -> Any:
        return read_id(row.get(self._id_column(tuple(row))))

    def _find_id(self, names: tuple[str, ...]) -> str:
        found = candidates(names, self.mapping.columns).get("review_id")
        return found[0][0] if found else "review_id"

    def _key_id(self, record: Any) -> Any:
        if not record.key:
            raise InvalidEvent("a null value deletes a review, and needs its id as the key")
        try:
            key = bare_key(self.parse(record, "key"))
        except InvalidEvent as error:
            raise InvalidEvent(f"the key of this delete cannot be read: {error}") from None
        if isinstance(key, dict) and (key := self._id_in(key)) is None:
            raise InvalidEvent(
                "the key of this delete has no review id: name its column with --column "
                "review_id=NAME, or key the topic by it with the connector's message.key.columns"
            )
        return key

    def _check_key(self, record: Any, review_id: str) -> None:
        """Found only at the first delete, this fault would leave the wrong review deleted."""
        keyed = review_id
        with suppress(InvalidEvent):
            if record.key and isinstance(key := bare_key(self.parse(record, "key")), dict):
                keyed = _deletion(self._id_in(key)).review_id
        if keyed != review_id:
            raise InvalidEvent(
                f"the key names review {keyed!r:.40} and the row {review_id!r:.40}, so deletes "
                "would miss: name the table's primary key with --column review_id=NAME"
            )


def _as_event(row: Row) -> Event | None:
    """A row that is valid in the event format is read by that format's rules."""
    extra: Row = {}
    if type(body := row.get("body")) is str:
        extra["text"] = body
    if type(user := row.get("customer_id")) in (str, int):
        extra["user_id"] = person(user)
    fields = extra | row
    for name in ("is_deleted", "deleted_at"):
        with suppress(Unreadable):
            if row.get(name) and is_deleted(name, row[name]):
                fields["deleted"] = True
    try:
        return check_event(fields)
    except InvalidEvent:
        return None


def _deletion(review_id: Any) -> Event:
    return check_event({"review_id": review_id, "deleted": True})


def _read_time(value: Any) -> float | None:
    if type(value) is str:
        if value.lower() in BLANKS:
            return None
        value = value.removesuffix(" UTC")
    elif type(value) not in (int, float):
        raise InvalidEvent(f"a date is not ISO 8601 or epoch time: {value!r:.60}")
    elif type(value) is int and 0 < value < 84_000:  # A DATE column comes as a count of days.
        value *= 86_400
    return epoch_seconds(value, "created_at` or `updated_at")


def _explained(fault: Unreadable, row: Row, columns: dict[str, str]) -> InvalidEvent:
    stars = row.get(columns.get("stars", ""))
    if isinstance(fault, OffScale):
        return fault
    if type(stars) is str and _BASE64.fullmatch(stars):
        return InvalidEvent(
            f"the stars are a decimal in base64, {stars!r}, with no schema to give its scale: "
            "set decimal.handling.mode=string on the connector"
        )
    if "stars" not in columns and "review_id" in columns:
        return InvalidEvent("`stars` is required: name its column with --column stars=NAME")
    return fault
