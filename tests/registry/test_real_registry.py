"""The Confluent wire format, against Apicurio Registry."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fairstars.errors import InvalidEvent, Unavailable
from fairstars.events import Deletion, Review
from streams.registry import Registry
from tests.rigs.registry import REVIEW_SCHEMA, RegistryServer, avro, framed

FIELDS = {"review_id": "r1", "business_id": "b1", "stars": 4.5, "text": "Très bon."}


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
    assert registry.decode(framed(schema_id, review)) == expected
    assert registry.decode(framed(schema_id, delete)) == Deletion("r1")


def test_json_schema(server):
    schema = (Path(__file__).parents[2] / "schemas/reviews.schema.json").read_text()
    schema_id, registry = server.register("json", schema, schemaType="JSON"), Registry(server.url)

    assert registry.decode(framed(schema_id, json.dumps(FIELDS).encode())) == Review(**FIELDS)
    with pytest.raises(InvalidEvent, match="stars"):
        registry.decode(framed(schema_id, json.dumps(FIELDS | {"stars": 9}).encode()))


def test_protobuf_is_refused_by_name(server):
    schema = 'syntax = "proto3"; message Review { string review_id = 1; }'
    schema_id = server.register("protobuf", schema, schemaType="PROTOBUF")
    with pytest.raises(InvalidEvent, match="Protobuf"):
        Registry(server.url).decode(framed(schema_id, b"\0\n\x02r1"))


@pytest.mark.parametrize("schema_id", [0, 999, 2**31 - 1, 2**31, 2**32 - 1])
def test_an_unknown_id_is_the_events_fault(server, schema_id):
    with pytest.raises(InvalidEvent, match=f"schema id {schema_id}"):
        Registry(server.url).decode(framed(schema_id, b""))


def test_a_wrong_path_is_not_the_events_fault(server):
    with pytest.raises(Unavailable, match="FAIRSTARS_REGISTRY_URL"):
        Registry(f"http://{server.address}/apis/wrong").decode(framed(1, b""))
