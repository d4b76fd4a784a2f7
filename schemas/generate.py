"""Write each topic's schemas from the event types: `python -m schemas.generate`."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from fairstars.events import DeadLetter, RatingEvent, ReviewEvent, ScoredReview

TOPICS = {
    "reviews": ReviewEvent,
    "reviews.scored": ScoredReview,
    "reviews.ratings": RatingEvent,
    "reviews.dead": DeadLetter,
}

_DELETED = {"properties": {"deleted": {"const": True}}, "required": ["deleted"]}
_VOTES_ALONE = {
    "properties": {
        "stars": {"type": "null"},
        **{name: {"enum": [None, ""]} for name in ("text", "title")},
        **{name: {"type": "number", "minimum": 0} for name in ("helpful_votes", "total_votes")},
    },
    "required": ["helpful_votes", "total_votes"],
}
_IF_A_REVIEW = {
    "if": {"anyOf": [_DELETED, _VOTES_ALONE]},
    "else": {
        "properties": {"business_id": {"type": ["string", "integer"]}, "stars": {"type": "number"}},
        "required": ["business_id", "stars"],
    },
}
_OWN_FORM = {"fairstars_event": {"const": 1, "description": "No mapping applies to this event."}}
_AVRO_TIME = {"type": "long", "logicalType": "timestamp-millis"}
_AVRO_NAMES = {
    inspect.BoolType: "boolean",
    inspect.BytesType: "bytes",
    inspect.FloatType: "double",
    inspect.IntType: "long",
    inspect.StrType: "string",
}


def json_schema(event: type) -> dict[str, Any]:
    # Draft 7, with the event at the top, is the form that the most registries and tools read.
    _, definitions = msgspec.json.schema_components([event], ref_template="#/definitions/{name}")
    schema: dict[str, Any] = {"$schema": "http://json-schema.org/draft-07/schema#"}
    schema |= definitions.pop(event.__name__)
    if event is ReviewEvent:
        schema["properties"] = schema["properties"] | _OWN_FORM
        return schema | _IF_A_REVIEW
    return schema | ({"definitions": definitions} if definitions else {})


def avro_schema(event: type) -> dict[str, Any]:
    return {"namespace": "fairstars"} | _avro_type(inspect.type_info(event))


def _avro_type(kind: inspect.Type) -> Any:
    match kind:
        case inspect.StructType():
            fields = [_avro_field(field) for field in kind.fields]
            name, doc = kind.cls.__name__, kind.cls.__doc__
            return {"type": "record", "name": name, "doc": doc, "fields": fields}
        case inspect.Metadata():
            return _avro_type(kind.type)
        case inspect.UnionType():
            # JSON takes an id in two forms. One keeps the classes generated from Avro plain.
            first = _avro_type(kind.types[0])
            return ["null", first] if kind.includes_none else first
        case inspect.ListType():
            return {"type": "array", "items": _avro_type(kind.item_type)}
    return _AVRO_NAMES[type(kind)]


def _avro_field(field: inspect.Field) -> dict[str, Any]:
    kind = _AVRO_TIME if field.name.endswith("_at") else _avro_type(field.type)
    if field.required:
        return {"name": field.name, "type": kind}
    nullable = kind if isinstance(kind, list) else ["null", kind]
    return {"name": field.name, "type": nullable, "default": None}


def files() -> dict[str, str]:
    """The text of every schema file, by name."""
    return {
        f"{topic}.{suffix}": json.dumps(make(event), indent=2) + "\n"
        for topic, event in TOPICS.items()
        for suffix, make in (("schema.json", json_schema), ("avsc", avro_schema))
    }


if __name__ == "__main__":
    for name, text in files().items():
        Path(__file__).with_name(name).write_text(text)
