"""The files in schemas/ say what the code does."""

import json
from pathlib import Path

import fastavro
import pytest
from jsonschema import Draft7Validator

from fairstars.errors import InvalidEvent
from fairstars.events import decode_event
from schemas.generate import TOPICS, files

FOLDER = Path(__file__).parents[2] / "schemas"
REVIEW = {"review_id": "r", "business_id": "b", "stars": 4}


def load(name):
    return json.loads((FOLDER / name).read_text())


def test_the_files_are_in_step_with_the_event_types():
    written = {p.name: p.read_text() for p in FOLDER.iterdir() if p.suffix in (".json", ".avsc")}
    assert written == files(), "run `python -m schemas.generate`"


@pytest.mark.parametrize("topic", TOPICS)
def test_each_schema_is_well_formed(topic):
    Draft7Validator.check_schema(load(f"{topic}.schema.json"))
    assert fastavro.parse_schema(load(f"{topic}.avsc"))["type"] == "record"


@pytest.mark.parametrize(
    ("event", "valid"),
    [
        (REVIEW, True),
        (REVIEW | {"review_id": 7, "user_id": None, "stars": 4.5, "unknown": []}, True),
        (REVIEW | {"created_at": "2024-05-01", "updated_at": 1714521600000}, True),
        (REVIEW | {"deleted": False}, True),
        ({"review_id": "r", "deleted": True}, True),
        ({"review_id": "r", "deleted": True, "stars": None}, True),
        ({"review_id": "r"}, False),
        ({"review_id": "r", "deleted": False}, False),
        ({"review_id": "r", "deleted": None}, False),
        ({"deleted": True}, False),
        ({"review_id": "r", "stars": 4}, False),
        (REVIEW | {"business_id": None}, False),
        (REVIEW | {"stars": None}, False),
        (REVIEW | {"stars": 0}, False),
        (REVIEW | {"stars": "4"}, False),
        (REVIEW | {"review_id": ""}, False),
        (REVIEW | {"user_id": "u" * 257}, False),
        ([], False),
    ],
)
def test_the_json_schema_and_the_decoder_agree(event, valid):
    assert Draft7Validator(load("reviews.schema.json")).is_valid(event) == valid
    if valid:
        decode_event(json.dumps(event).encode())
    else:
        with pytest.raises(InvalidEvent):
            decode_event(json.dumps(event).encode())
