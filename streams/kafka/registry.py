"""Keys and values in the Confluent wire format.

The schema is named before the data, or in a header: a zero byte and an id of four bytes, or a one
and a GUID of sixteen.
"""

import time
from typing import Any, Literal
from urllib.parse import quote
from uuid import UUID

import httpx
import msgspec

from fairstars.errors import FairstarsError, InvalidEvent, Unavailable
from fairstars.events import MAX_EVENT_BYTES, parse_json
from fairstars.mapping.decoder import Decoder
from fairstars.store.database import Database
from fairstars.store.stored_settings import stored_mapping
from streams.kafka.avro import AvroReader

TIMEOUT_SECONDS = 3
REFUSAL_SECONDS = 30
MAX_REFERENCES = 100
# Registries count their ids up from 1 or 100,001, while stray binary data gives a new and huge
# id each time. Once this many ids stand refused, a huge one is refused without a request.
FLOOD_REFUSALS = 100
HUGE_ID = 1 << 22

# The registry's own codes for a missing subject, version and schema.
_NOT_FOUND = (40401, 40402, 40403)


class _Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: Literal["AVRO", "JSON", "PROTOBUF"] | None = None
    references: list[_Reference] | None = None


class _Failure(msgspec.Struct):
    error_code: int


class Registry:
    """A Schema Registry. Its URL may hold a user and password, which no message repeats."""

    def __init__(self, url: str | None) -> None:
        self._http = _client(url) if url else None
        self._readers: dict[int | UUID, AvroReader | None] = {}  # None for JSON
        self._refusals: dict[int | UUID, str] = {}
        self._refusals_end = 0.0

    def parse(self, data: bytes, header: bytes | None = None) -> Any:
        """Blocks on the registry for a new schema.

        Raises InvalidEvent for bad data, and Unavailable when the registry cannot say.
        """
        if len(data) > MAX_EVENT_BYTES:
            raise InvalidEvent(f"the event has more than {MAX_EVENT_BYTES:,} bytes")
        if header is None:
            header, data = data[:5], data[5:]
        schema_id: int | UUID
        if header[:1] == b"\0" and len(header) >= 5:
            schema_id = int.from_bytes(header[1:5])
        elif header[:1] == b"\1" and len(header) >= 17:
            schema_id = UUID(bytes=header[1:17])
        else:
            raise InvalidEvent("it has the mark of the Confluent wire format, but no schema id")
        known = schema_id in self._readers
        reader = self._readers[schema_id] if known else self._new_reader(schema_id)
        return reader.read(data) if reader else parse_json(data)

    def _new_reader(self, schema_id: int | UUID) -> AvroReader | None:
        if time.monotonic() > self._refusals_end:
            self._refusals.clear()
            self._refusals_end = time.monotonic() + REFUSAL_SECONDS
        if int(schema_id) >= HUGE_ID and len(self._refusals) >= FLOOD_REFUSALS:
            raise InvalidEvent(f"schema id {schema_id}: not looked up, in a flood of unknown ids")
        if schema_id not in self._refusals:
            try:
                self._readers[schema_id] = self._load(schema_id)
                return self._readers[schema_id]
            except InvalidEvent as error:
                self._refusals[schema_id] = f"schema id {schema_id}: {error}"
        raise InvalidEvent(self._refusals[schema_id])

    def _load(self, schema_id: int | UUID) -> AvroReader | None:
        # Asked for one of these, a registry answers as it does for a wrong URL.
        if isinstance(schema_id, int) and schema_id >= 1 << 31:
            raise InvalidEvent("no registry gives out such an id")
        found = self._get(f"schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}")
        if found.schema_type == "PROTOBUF":
            raise InvalidEvent("Protobuf is not supported; publish Avro or JSON")
        # Some registries leave the type out for JSON Schema too, and no Avro schema has this key.
        if found.schema_type == "JSON" or '"$schema"' in found.schema:
            return None
        return AvroReader(found.schema, self._referenced(found, set()))

    def _referenced(self, schema: _Schema, seen: set[_Reference]) -> list[str]:
        texts = []
        for reference in schema.references or ():
            if reference not in seen:
                seen.add(reference)
                if len(seen) > MAX_REFERENCES:
                    raise InvalidEvent(f"it refers to more than {MAX_REFERENCES} schemas")
                subject = quote(reference.subject, safe="")
                # A schema that has been soft-deleted still explains what was written with it.
                found = self._get(f"subjects/{subject}/versions/{reference.version}?deleted=true")
                texts += [*self._referenced(found, seen), found.schema]
        return texts

    def _get(self, path: str) -> _Schema:
        if self._http is None:
            raise InvalidEvent(
                "the event is in the Confluent wire format, but FAIRSTARS_REGISTRY_URL is not set"
            )
        registry = f"the Schema Registry at {self._http.base_url}"
        try:
            reply = self._http.get(path)
            if reply.is_success:
                return msgspec.json.decode(reply.content, type=_Schema)
            # A 404 with no such code means a wrong URL, and must not make dead letters.
            code = msgspec.json.decode(reply.content, type=_Failure).error_code
            if reply.status_code == 404 and code in _NOT_FOUND:
                raise InvalidEvent(f"the Schema Registry has no {path}")
        except httpx.HTTPError as error:
            raise Unavailable(f"{registry} does not answer: {error}") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
        if reply.status_code in (401, 403):
            raise Unavailable(f"{registry} refused the credentials in FAIRSTARS_REGISTRY_URL")
        raise Unavailable(
            f"{registry} gave no schema (HTTP {reply.status_code}): check FAIRSTARS_REGISTRY_URL"
        )


def stored_decoder(database: Database) -> Decoder:
    """Reads the topic as its workers do."""
    return Decoder(stored_mapping(database), Registry(database.settings.registry_url))


def _client(url: str) -> httpx.Client:
    try:
        whole = httpx.URL(url)
        # httpx logs each request's URL, so the credentials go apart from it.
        public = whole.copy_with(username=None, password=None)
        usable = whole.scheme in ("http", "https") and whole.host and "@" not in str(public)
    except httpx.InvalidURL:
        usable = False
    if not usable:
        raise FairstarsError(
            "FAIRSTARS_REGISTRY_URL must be http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], "
            "with the password percent-encoded"
        )
    credentials = (whole.username, whole.password) if whole.userinfo else None
    return httpx.Client(base_url=public, auth=credentials, timeout=TIMEOUT_SECONDS)
