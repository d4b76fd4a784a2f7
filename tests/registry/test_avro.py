"""Avro's logical types, and data or schemas that try to hold the worker up."""

import json
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairstars.errors import InvalidEvent
from fairstars.events import Review, check_event
from streams.kafka.avro import AvroReader
from tests.rigs.registry import REVIEW_SCHEMA, avro

FIELDS = {"review_id": "r1", "business_id": "b1", "stars": 4}
START = b"\x04r1\x04b1\x08"
HUGE = b"\xfe" + b"\xff" * 7 + b"\x7f"
DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1}


def schema(**types):
    types = {"review_id": "string", "business_id": "string", "stars": "int"} | types
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    return {"type": "record", "name": "Review", "fields": fields}


def reader(**types):
    return AvroReader(json.dumps(schema(**types)))


def round_trip(name, kind, value):
    data = avro(schema(**{name: kind}), FIELDS | {name: value})
    return check_event(reader(**{name: kind}).read(data))


@pytest.mark.parametrize("zone", ["", "local-"])
@pytest.mark.parametrize(
    ("unit", "ticks"), [("millis", 10**3), ("micros", 10**6), ("nanos", 10**9)]
)
@pytest.mark.parametrize("seconds", [86_400, 1_700_000_000])
def test_timestamps(zone, unit, ticks, seconds):
    kind = ["null", {"type": "long", "logicalType": f"{zone}timestamp-{unit}"}]
    assert round_trip("created_at", kind, seconds * ticks).created_at == seconds
    assert round_trip("created_at", kind, None).created_at is None


def test_dates_decimals_and_uuids():
    day = round_trip("updated_at", {"type": "int", "logicalType": "date"}, date(2024, 5, 1))
    assert day.updated_at == datetime(2024, 5, 1, tzinfo=UTC).timestamp()
    assert round_trip("stars", DECIMAL, Decimal("3.5")).stars == 3.5
    user = UUID(int=7)
    for kind in ({"type": "string"}, {"type": "fixed", "name": "Id", "size": 16}):
        assert round_trip("user_id", kind | {"logicalType": "uuid"}, user).user_id == str(user)


def test_unknown_fields_are_ignored_even_when_their_values_are_odd():
    odd = reader(trace={"type": "string", "logicalType": "uuid"})
    assert check_event(odd.read(START + b"\x04no")) == Review(**FIELDS)


@pytest.mark.parametrize("stars", [0.0, 6.0, float("nan")])
def test_the_contract_holds_for_avro_too(stars):
    with pytest.raises(InvalidEvent, match="stars"):
        round_trip("stars", "double", stars)


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("string", HUGE),
        ("string", b"\x01"),
        ("string", b"\x02\xff"),
        ("string", b"\x00left over"),
        ("long", b"\xff" * 1_000_000),
        (["null", "string"], b"\x20"),
        ({"type": "array", "items": "long"}, HUGE + bytes(1000)),
        ({"type": "map", "values": ["null", "long"]}, HUGE + bytes(1000)),
    ],
    ids=range(8),
)
def test_malformed_data_is_refused(kind, data):
    with pytest.raises(InvalidEvent, match="does not fit"):
        reader(total_votes=kind).read(START + data)


def test_a_huge_decimal_is_not_worked_out():
    digits = b"\x7f" * 1_000_000
    assert reader(other=DECIMAL).read(START + avro("bytes", digits))["other"] == digits


def doubling(depth):
    kind = {"type": "record", "name": "N0", "fields": []}
    for level in range(1, depth):
        fields = [{"name": "a", "type": kind}, {"name": "b", "type": f"N{level - 1}"}]
        kind = {"type": "record", "name": f"N{level}", "fields": fields}
    return kind


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (["null", "Review"], "recursive"),
        ({"type": "array", "items": "null"}, "no bytes"),
        ({"type": "array", "items": doubling(3)}, "no bytes"),
        (doubling(30), "10,000 types"),
        ("Missing", "cannot be read"),
    ],
)
def test_a_schema_that_allows_endless_work_is_refused(kind, reason):
    with pytest.raises(InvalidEvent, match=reason):
        reader(extra=kind)


@pytest.mark.parametrize("text", ["not json", "{}"])
def test_a_schema_must_be_avro(text):
    with pytest.raises(InvalidEvent, match="Avro schema"):
        AvroReader(text)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(st.integers(0, 40), st.binary(max_size=12))
def test_damaged_data_raises_nothing_but_invalid_event(position, damage):
    data = avro(REVIEW_SCHEMA, FIELDS | {"text": "Good.", "created_at": 1_700_000_000_000})
    with suppress(InvalidEvent):
        AvroReader(json.dumps(REVIEW_SCHEMA)).read(data[:position] + damage + data[position + 1 :])
