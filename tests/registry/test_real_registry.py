"""The Confluent wire format, against Apicurio Registry."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from fairstars.errors import InvalidEvent, Unavailable
from fairstars.events import Deletion, Review
from streams.kafka.registry import Registry
from tests.rigs.registry import REVIEW_SCHEMA, RegistryServer, avro, decode, framed

FIELDS = {"review_id": "r1", "business_id": "b1", "stars": 4.5, "text": "Très bon."}
DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RegistryServer(tmp_path_factory.mktemp("registry")) as running:
        yield running


def test_avro_reviews_and_deletes(server):
    schema_id, registry = server.register("reviews-value", REVIEW_SCHEMA), Registry(server.url)
    moment = datetime(2024, 5, 1, tzinfo=UTC)
    review = avro(REVIEW_SCHEMA, FIELDS | {"created_at": moment})
    delete = avro(REVIEW_SCHEMA, {"review_id": "r1", "deleted": True})

    expected = Review(**FIELDS, created_at=moment.timestamp())
    assert decode(registry, framed(schema_id, review)) == expected
    assert decode(registry, framed(schema_id, delete)) == Deletion("r1")


def test_top_level_unions_envelopes_and_keys(server):
    def record(name, **types):
        fields = [{"name": field, "type": kind} for field, kind in types.items()]
        return {"type": "record", "name": name, "fields": fields}

    union = [REVIEW_SCHEMA, record("Removed", review_id="string", deleted="boolean")]
    schema_id, registry = server.register("union", union), Registry(server.url)
    review = avro(union, ("fairstars.ReviewEvent", FIELDS | {"created_at": 86_400_000}))
    removed = avro(union, ("Removed", {"review_id": "r1", "deleted": True}))
    assert decode(registry, framed(schema_id, review)) == Review(**FIELDS, created_at=86_400)
    assert decode(registry, framed(schema_id, removed)) == Deletion("r1")

    row = record("Value", id="long", sku="string", rating=DECIMAL)
    envelope = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    after = {"id": 7, "sku": "b1", "rating": Decimal("4.5")}
    change = avro(envelope, {"before": None, "after": after, "op": "c"})
    assert decode(registry, framed(server.register("cdc", envelope), change)) == Review(
        "7", "b1", 4.5
    )
    for name, kind, key in [("a", record("Key", id="long"), {"id": 7}), ("b", {"type": "long"}, 7)]:
        key = framed(server.register(name, kind), avro(kind, key))
        assert decode(registry, None, key) == Deletion("7")


def test_json_schema(server):
    schema = (Path(__file__).parents[2] / "schemas/reviews.schema.json").read_text()
    schema_id, registry = server.register("json", schema, schemaType="JSON"), Registry(server.url)

    assert decode(registry, framed(schema_id, json.dumps(FIELDS).encode())) == Review(**FIELDS)
    with pytest.raises(InvalidEvent, match="stars"):
        decode(registry, framed(schema_id, json.dumps(FIELDS | {"stars": 9}).encode()))


def test_protobuf_is_refused_by_name(server):
    schema = 'syntax = "proto3"; message Review { string review_id = 1; }'
    schema_id = server.register("protobuf", schema, schemaType="PROTOBUF")
    with pytest.raises(InvalidEvent, match="Protobuf"):
        decode(Registry(server.url), framed(schema_id, b"\0\n\x02r1"))


@pytest.mark.parametrize("schema_id", [0, 999, 2**31 - 1, 2**31, 2**32 - 1])
def test_an_unknown_id_is_the_events_fault(server, schema_id):
    with pytest.raises(InvalidEvent, match=f"schema id {schema_id}"):
        decode(Registry(server.url), framed(schema_id, b""))


def test_a_wrong_path_is_not_the_events_fault(server):
    with pytest.raises(Unavailable, match="FAIRSTARS_REGISTRY_URL"):
        decode(Registry(f"http://{server.address}/apis/wrong"), framed(1, b""))
