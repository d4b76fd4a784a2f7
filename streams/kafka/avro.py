"""Read Avro data as JSON would give it, in a time bounded by their size."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any
from uuid import UUID

import fastavro

from fairstars.errors import InvalidEvent
from fairstars.mapping.connect import decimal

MAX_DEPTH = 32
MAX_TYPES = 10_000

_PER_SECOND = {"millis": 1e3, "micros": 1e6, "nanos": 1e9}

_Type = dict[str, Any]
_Conversion = Callable[[Any], Any]


class AvroReader:
    """Reads what was written with one schema."""

    def __init__(self, schema: str, references: Sequence[str] = ()) -> None:
        """`references` are the schemas that it names, each after its own. Raises InvalidEvent."""
        self._named: dict[str, Any] = {}
        try:
            for text in (*references, schema):
                self._schema: Any = fastavro.parse_schema(json.loads(text), self._named)
        except Exception as error:  # A malformed schema fails in fastavro in many ways.
            raise InvalidEvent(f"its Avro schema cannot be read: {error!r:.200}") from None
        parts = list(islice(self._parts(self._schema, 0, repeated=False), MAX_TYPES + 1))
        if len(parts) > MAX_TYPES:
            raise InvalidEvent(f"its Avro schema has more than {MAX_TYPES:,} types")
        self._conversions = [self._conversion(each) for each in self._branches(self._schema)]
        for part in parts:
            # Left to fastavro, a huge decimal takes minutes, and a bad value in a field that
            # we ignore would refuse the review.
            part.pop("logicalType", None)

    def read(self, data: bytes) -> Any:
        """Times come as epoch seconds. Raises InvalidEvent."""
        stream = io.BytesIO(data)
        try:
            value = fastavro.schemaless_reader(stream, self._schema)
            is_union = isinstance(self._schema, list)
            branch: Any = fastavro.schemaless_reader(io.BytesIO(data), "long") if is_union else 0
            conversion = self._conversions[branch]
        except Exception as error:  # As above, for malformed data.
            raise InvalidEvent(f"the data does not fit its Avro schema: {error!r:.200}") from None
        if extra := len(data) - stream.tell():
            raise InvalidEvent(f"the data does not fit its Avro schema: {extra} bytes are left")
        if conversion:
            with suppress(ValueError, TypeError):
                return conversion[1](value)
        return value

    def _conversion(self, schema: _Type) -> tuple[type, _Conversion] | None:
        """The Python type that a value is read as, and how to apply its logical types."""
        if schema["type"] != "record":
            return _logical(schema)
        fields = {
            (field["name"], conversion[0]): conversion[1]
            for field in schema["fields"]
            for branch in self._branches(field["type"])
            if (conversion := self._conversion(branch))
        }
        return dict, partial(_convert, [(*key, convert) for key, convert in fields.items()])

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


def _convert(conversions: list[tuple[str, type, _Conversion]], record: dict[str, Any]) -> Any:
    for name, kind, convert in conversions:
        if type(record.get(name)) is kind:
            with suppress(ValueError, TypeError):  # It is refused later, if it is needed.
                record[name] = convert(record[name])
    return record


def _logical(schema: _Type) -> tuple[type, _Conversion] | None:
    logical = str(schema.get("logicalType"))
    if per_second := _PER_SECOND.get(logical.partition("timestamp-")[2]):
        return int, lambda ticks: ticks / per_second
    if logical == "date":
        return int, lambda days: days * 86_400
    if logical == "decimal":
        return bytes, lambda digits: decimal(digits, schema.get("scale", 0))
    if logical == "uuid":
        return bytes, lambda raw: str(UUID(bytes=raw))
    return None
