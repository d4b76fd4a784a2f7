"""Records as Debezium and sites write them, read with no servers. The rows are model-written."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Review, VoteCount, decode_event
from fairstars.kafka.copies import Original
from fairstars.kafka.publishing import _record
from fairstars.mapping import Mapping
from fairstars.mapping.decoder import Decoder
from fairstars.mapping.rows import Unpublished
from fairstars.settings import Settings
from streams.kafka.registry import Registry
from streams.operations.erase import delete_record

EVENT = {"review_id": "7", "business_id": "b", "stars": 4}
ROW = {"pk": 7, "shop": "b", "note": 10, "avis": "Good", "status": "published"}
SITE = Mapping.of(
    Settings(
        column="review_id=pk;business_id=shop;stars=note;text=avis",
        where="status=published",
        scale="1-10",
    )
)
NONE = Mapping()


def record(value, key=None, at=0):
    value, key = (json.dumps(v).encode() if isinstance(v, dict) else v for v in (value, key))
    return Original("t", 0, at, 10**12 + at, key, value)


def read(value, key=None, mapping=NONE):
    return Decoder(mapping, Registry(None)).read(record(value, key))[0]


def case(name):
    lines = (Path(__file__).with_name("cases") / name).read_bytes().splitlines()
    pairs = (line.split(b"\t") for line in lines)
    return [record(value or None, key, at) for at, (key, value) in enumerate(pairs)]


def live(records, mapping=NONE):
    versioned = sorted(map(Decoder(mapping).read, records), key=lambda each: each[1])
    newest = {event.review_id: event for event, _ in versioned}.values()
    return sorted((e.business_id, e.stars) for e in newest if isinstance(e, Review))


def test_every_form_of_a_delete_deletes():
    keys = ["json-key", "plain-key", "quoted-key", "struct-key"]
    assert live(case("debezium-tombstone-keys.tsv")) == [(key, 5) for key in keys]
    assert live(case("debezium-rewrite-deleted.tsv")) == [("rewrite", 5)]
    assert read(None, {"schema": {}, "payload": {"id": 7}}) == Deletion("7")
    assert read(None, b"Struct{shop=a,b,pk=7}", SITE) == Deletion("7")
    assert read(None, b"{0A-1B}") == Deletion("{0A-1B}")
    assert read({"schema": None, "payload": None}, b"7") == Deletion("7")
    assert read({"op": "d", "before": ROW | {"note": 0, "status": ""}}, None, SITE) == Deletion("7")


@pytest.mark.parametrize("key", [b'{"id": ', b'{"sku": 7}', b"Struct{sku=7}", b"\xff", bytes(8)])
def test_a_key_that_cannot_be_read_is_a_dead_letter(key):
    with pytest.raises(InvalidEvent, match="the key of this delete"):
        read(None, key)


def test_wrapped_rows_are_read_or_the_connectors_setting_is_named():
    records = case("debezium-refused.tsv")
    with pytest.raises(InvalidEvent, match=r"decimal\.handling\.mode"):
        live([records.pop(2)])
    assert [stars for _, stars in live(records)] == [4, 4, 4, 4.5]


def test_connect_decimals():
    name = "org.apache.kafka.connect.data.Decimal"
    row = {
        "name": "Value",
        "fields": [{"field": "stars", "name": name, "parameters": {"scale": "1"}}],
    }
    change = {"op": "c", "after": EVENT | {"stars": "LQ=="}}
    assert read({"schema": {"fields": [row | {"field": "after"}]}, "payload": change}).stars == 4.5
    assert read(EVENT | {"stars": {"scale": 1, "value": "LQ=="}}).stars == 4.5


def test_the_stream_knows_the_names_that_files_do():
    row = {
        "id": 7,
        "product_id": 1,
        "customer_id": 2,
        "rating": "4",
        "body": "Good",
        "is_deleted": 0,
    }
    assert read(row) == Review("7", "1", 4, "2", "Good")
    assert read(row | {"is_deleted": 1}) == Deletion("7")
    assert read({"id": 7, "deleted_at": "2024-01-01"}) == Deletion("7")
    assert read(row | {"status": "pending"}) == Unpublished("7")
    assert read(EVENT | {"body": "Good", "customer_id": 2}) == Review("7", "b", 4, "2", "Good")
    assert read(EVENT | {"is_deleted": True}) == Deletion("7")
    voted = {"review_id": 7, "sku": "b", "rating": 4, "helpful_votes": 1, "total_votes": 2}
    assert read(voted) == Review("7", "b", 4, helpful_votes=1, total_votes=2)


def test_an_event_of_the_event_format_keeps_its_meaning():
    others = {"status": "pending", "rating": 9, "date": "soon", "user": "x", "op": "d", "after": 1}
    own = {"user_id": 0, "text": "Good", "body": "Bad", "customer_id": 3, "is_deleted": "maybe"}
    for event in (EVENT | others, EVENT | others | own):
        assert read(event) == decode_event(json.dumps(event).encode())


def test_a_row_that_stops_matching_is_removed_and_may_come_back():
    rows = [ROW, ROW | {"status": "hidden"}, ROW | {"note": 1}]
    records = [record(row | {"created_at": 5}, at=at) for at, row in enumerate(rows)]
    assert [live(records[:n], SITE) for n in (1, 2, 3)] == [[("b", 5)], [], [("b", 1)]]


def test_a_changes_place_in_the_log_counts_and_not_its_rows_dates():
    row = EVENT | {"created_at": 5, "updated_at": 9}
    changes = [{"op": "c", "after": row}, {"op": "d", "before": row}, None]
    changes.append({"op": "c", "after": row | {"stars": 2, "updated_at": None}})
    records = [record(change, b"7", at) for at, change in enumerate(changes)]
    assert (live(records[:3]), live(records[::-1])) == ([], [("b", 2)])


@pytest.mark.parametrize(
    ("value", "key", "reason"),
    [
        ({"op": "c", "after": ROW | {"note": 11}}, None, "--scale"),
        ({"op": "c", "after": {k: v for k, v in ROW.items() if k != "status"}}, None, "--where"),
        ({"op": "c", "after": {k: v for k, v in ROW.items() if k != "avis"}}, None, "--column"),
        ({"op": "c", "after": ROW}, {"pk": 8}, "deletes would miss"),
        ({"op": "t", "after": None}, None, "TRUNCATE"),
    ],
)
def test_what_would_be_half_read_is_refused(value, key, reason):
    with pytest.raises(InvalidEvent, match=reason):
        read(value, key, SITE)


@pytest.mark.parametrize("mapping", [SITE, Mapping(scale="1-10"), Mapping(where={"ok": ["1"]})])
def test_our_own_records_are_read_alike_under_any_mapping(mapping):
    for event in (Review("7", "b", 4, "0", "Good"), Deletion("7"), VoteCount("7", 1, 2)):
        assert read(_record(event, backfill=False)[1], None, mapping) == event
    assert read(delete_record("7", bytes(21)).value, None, mapping) == Deletion("7")
    assert read({"review_id": 7, "deleted": True}, None, mapping) == Deletion("7")
    votes = {"review_id": 7, "helpful_votes": 1, "total_votes": 2}
    assert read(votes, None, mapping) == VoteCount("7", 1, 2)


NAMES = st.sampled_from(
    [
        *ROW,
        *Review.__struct_fields__,
        "op",
        "after",
        "before",
        "schema",
        "payload",
        "__deleted",
        "scale",
        "value",
        "deleted_at",
        "is_deleted",
        "body",
        "customer_id",
        "state",
        "hidden",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.text("cd1 =.", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.dictionaries(NAMES, VALUES, max_size=3),
    st.sampled_from([NONE, SITE, Mapping(scale="thumbs")]),
)
def test_any_row_is_refused_or_gives_an_event_that_can_be_published(fields, mapping):
    for value in (fields, ROW | fields, EVENT | fields, {"op": "u", "after": EVENT | fields}):
        try:
            event = read(value, fields, mapping)
        except InvalidEvent as error:
            assert str(error)
        else:
            assert decode_event(_record(event, backfill=False)[1]).review_id == event.review_id
