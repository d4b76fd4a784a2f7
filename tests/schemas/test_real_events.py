"""What goes through a real worker fits the schemas of its topic."""

import base64
import io
import json
from pathlib import Path

import fastavro
from jsonschema import Draft7Validator

from fairstars import Client
from tests.rigs.registry import avro
from tests.rigs.reviews import history, produce, records_of
from tests.rigs.worker import Worker

FOLDER = Path(__file__).parents[2] / "schemas"


def checked(values, name):
    """The events, and their Avro schema, once they fit the JSON Schema."""
    validator = Draft7Validator(json.loads((FOLDER / f"{name}.schema.json").read_text()))
    events = [json.loads(value) for value in values if value]
    assert events
    for event in events:
        validator.validate(event)
        assert event.keys() <= validator.schema["properties"].keys()
    return events, json.loads((FOLDER / f"{name}.avsc").read_text())


def test_published_scored_and_dead_events_fit(settings):
    def values(topic):
        return [record.value for record in records_of(settings, topic)]

    with Worker(settings), Client(settings) as client:
        client.publish_many(history(60), backfill=True)
        checked(values(settings.topic), "reviews")
        produce(settings, [b"\xff not json"])
        client.wait_until_settled(90)

    scored, scored_schema = checked(values(settings.scored_topic), "reviews.scored")
    assert {event["predicted_stars"] is None for event in scored} == {True, False}
    [letter], dead_schema = checked(values(settings.dead_topic), "reviews.dead")
    letter["value"] = base64.b64decode(letter["value"])
    for schema, event in [(dead_schema, letter), *((scored_schema, each) for each in scored)]:
        assert fastavro.schemaless_reader(io.BytesIO(avro(schema, event)), schema) == event
