"""Read Avro records as review events, in a time bounded by their size."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import UUID

import fastavro

from fairstars.errors import InvalidEvent
from fairstars.events import Event, ReviewEvent, check_event

MAX_DEPTH = 32
MAX_TYPES = 10_000

_PER_SECOND = {"millis": 1e3, "micros": 1e6, "nanos": 1e9}

_Type = dict[str, Any]
_Conversion = Callable[[Any], Any]


class AvroReader:
    """Reads what was written with one schema. Fields are matched by name, as in JSON."""

    def __init__(self, schema: str, references: Sequence[str] = ()) -> None:
        """`references` are the schemas that it names, each after its own. Raises InvalidEvent."""
        self._named: dict[str, Any] = {}
        try:
            for text in (*references, schema):
                self._schema: Any = fastavro.parse_schema(json.loads(text), self._named)
        except Exception as error:  # A malformed schema fails in fastavro in many ways.
            raise InvalidEvent(f"its Avro schema cannot be read: {error!r:.200}") from None
        if not isinstance(self._schema, dict) or self._schema["type"] != "record":
            raise InvalidEvent("its Avro schema is not a record")

        self._conversions = [
            (field["name"], *conversion)
            for field in self._schema["fields"]
            if field["name"] in ReviewEvent.__struct_fields__
            for branch in self._branches(field["type"])
            if (conversion := _conversion(branch))
        ]
        for count, part in enumerate(self._parts(self._schema, 0, repeated=False)):
            if count == MAX_TYPES:
                raise InvalidEvent(f"its Avro schema has more than {MAX_TYPES:,} types")
            # Left to fastavro, a huge decimal takes minutes, and a bad value in a field that
            # we ignore would refuse the review.
            part.pop("logicalType", None)

    def read(self, data: bytes) -> Event:
        """Raises InvalidEvent."""
        return check_event(self.fields(data))

    def fields(self, data: bytes) -> dict[str, Any]:
        """The record, not yet checked as a review. Raises InvalidEvent."""
        stream = io.BytesIO(data)
        try:
            fields: Any = fastavro.schemaless_reader(stream, self._schema)
            for name, kind, convert in self._conversions:
                if type(fields[name]) is kind:
                    fields[name] = convert(fields[name])
        except Exception as error:  # As above, for malformed data.
            raise InvalidEvent(f"the data does not fit its Avro schema: {error!r:.200}") from None
        if extra := len(data) - stream.tell():
            raise InvalidEvent(f"the data does not fit its Avro schema: {extra} bytes are left")
        return fields

    def _branches(self, schema: Any) -> list[_Type]:
        return [
            self._named.get(branch, {"type": branch}) if isinstance(branch, str) else branch
            for branch in (schema if isinstance(schema, list) else [schema])
        ]

    def _parts(self, schema: Any, depth: int, repeated: bool) -> Iterator[_Type]:
        """Every type in a schema. Refuses those that let a few bytes cause endless work."""
        if depth > MAX_DEPTH:
            raise InvalidEvent(f"its Avro schema is recursive, or over {MAX_DEPTH} levels deep")
        for part in self._branches(schema):
            if isinstance(part, list):
                raise InvalidEvent("its Avro schema has a union directly within a union")
            empty = part["type"] == "null" or part.get("fields") == [] or part.get("size") == 0
            if empty and repeated and not isinstance(schema, list):
                raise InvalidEvent("its Avro schema repeats a type that takes no bytes")
            yield part
            if part["type"] in ("array", "map"):
                inner = part["items" if part["type"] == "array" else "values"]
                yield from self._parts(inner, depth + 1, repeated=True)
            elif part["type"] in ("record", "error"):
                for field in part["fields"]:
                    yield from self._parts(field["type"], depth + 1, repeated)


def _conversion(schema: _Type) -> tuple[type, _Conversion] | None:
    """For a logical type: the Python type that it is read as, and how to make that a field."""
    logical = str(schema.get("logicalType")) if isinstance(schema, dict) else ""
    if per_second := _PER_SECOND.get(logical.partition("timestamp-")[2]):
        return int, lambda ticks: ticks / per_second
    if logical == "date":
        return int, lambda days: days * 86_400
    if logical == "decimal":
        return bytes, lambda digits: _decimal(digits, schema.get("scale", 0))
    if logical == "uuid":
        return bytes, lambda raw: str(UUID(bytes=raw))
    return None


def _decimal(digits: bytes, scale: int) -> float:
    if len(digits) > 32:
        raise ValueError("a decimal has more than 32 bytes")
    whole = int.from_bytes(digits, signed=True)
    return whole / 10.0**scale if scale else whole
