"""Take a row out of what Kafka Connect and Debezium wrap it in."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any, NamedTuple

from fairstars.errors import InvalidEvent
from fairstars.events import ReviewEvent, parse_json
from fairstars.mapping.rows import Row, flattened

# In place of a large column that an update has left alone.
UNCHANGED = "__debezium_unavailable_value"

_DAYS = ("io.debezium.time.Date", "org.apache.kafka.connect.data.Date")
_STRUCT = re.compile(r"Struct\{(.*)\}", re.DOTALL)
_NEXT_FIELD = re.compile(r",(?=\w+=)")


class Unwrapped(NamedTuple):
    """`is_change`: it comes from a database's log. A deleted row may hold no more than its key."""

    row: Row
    is_change: bool = False
    deleted: bool = False


def unwrap(value: Any) -> Unwrapped:
    """Raises InvalidEvent."""
    if value is not None and (value := _payload(value)) is None:
        return Unwrapped({}, deleted=True)
    if not isinstance(value, dict):
        raise InvalidEvent(f"Expected `object`, got `{type(value).__name__}`")
    if "op" in value and ("after" in value or "before" in value) and "review_id" not in value:
        return _change(value)
    if "__deleted" in value or "__op" in value:
        deleted = value.get("__deleted") in (True, "true") or value.get("__op") == "d"
        return Unwrapped(_flat(value), True, deleted)
    return Unwrapped(_flat(value))


def _change(envelope: Row) -> Unwrapped:
    operation, after = envelope["op"], envelope.get("after")
    if operation == "d":
        before = envelope.get("before")
        return Unwrapped(_flat(before) if isinstance(before, dict) else {}, True, True)
    if operation not in ("c", "u", "r"):
        raise InvalidEvent(
            f"the change {operation!r:.20} names no row. A TRUNCATE removes no review: use DELETE"
        )
    if not isinstance(after, dict):
        raise InvalidEvent(
            "`after` is not a row; for MongoDB, add the transform ExtractNewDocumentState"
        )
    return Unwrapped(_flat(after), True)


def key_fields(key: bytes) -> Any:
    """A key that is not in a registry's format, as a row or a lone value. Raises InvalidEvent."""
    try:
        text = key.decode()
    except UnicodeDecodeError as error:
        raise InvalidEvent(f"not UTF-8: {error.reason}") from None
    if re.match(r'\s*(\{\s*["}]|")', text):
        return parse_json(key)
    if struct := _STRUCT.fullmatch(text):
        return dict(field.partition("=")[::2] for field in _NEXT_FIELD.split(struct[1]))
    return text


def bare_key(fields: Any) -> Any:
    """A parsed key, without any wrapper."""
    key = _payload(fields)
    return _flat(key) if isinstance(key, dict) else key


def _payload(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"schema", "payload"}:
        return _typed(value["payload"], value["schema"], 3)
    return value


def _typed(value: Any, schema: Any, depth: int) -> Any:
    """With its decimals and days as numbers. What does not fit its schema stays as it is."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        if type(value) is dict:
            for field in schema["fields"] if depth else ():
                if value.get(name := field["field"]) is not None and "name" in field:
                    value[name] = _typed(value[name], field, depth - 1)
        elif schema["name"] == "org.apache.kafka.connect.data.Decimal":
            return decimal(b64decode(value), int(schema["parameters"]["scale"]))
        elif schema["name"] in _DAYS and type(value) is int:
            return value * 86_400
    return value


def _flat(row: Row) -> Row:
    if dict not in map(type, row.values()):
        return row
    row = {name: _unscaled(value) for name, value in row.items()}
    # An object where one of our fields belongs is a fault, and must not pass for a missing field.
    return flattened(row) | {
        name: row[name] for name in ReviewEvent.__struct_fields__ if name in row
    }


def _unscaled(value: Any) -> Any:
    """A NUMERIC of no fixed scale comes with its own."""
    if type(value) is dict and value.keys() == {"scale", "value"}:
        with suppress(TypeError, ValueError):
            digits = value["value"]
            return decimal(b64decode(digits) if type(digits) is str else digits, value["scale"])
    return value


def decimal(digits: bytes, scale: int) -> float:
    """Raises ValueError."""
    if len(digits) > 32 or abs(scale) > 100:
        raise ValueError("a decimal is too long")
    whole = int.from_bytes(digits, signed=True)
    return whole / 10.0**scale if scale else whole
