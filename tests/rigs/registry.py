"""A real Schema Registry: Apicurio, in memory, through its Confluent API."""

import io
import json
import shutil
from pathlib import Path

import fastavro
import httpx

from fairstars.kafka.copies import Original
from fairstars.mapping import Mapping
from fairstars.mapping.decoder import Decoder
from fairstars_app.local.downloads import cached
from fairstars_app.local.programs import from_maven_central, java
from fairstars_app.local.server import Server

VERSION = "2.3.1.Final"
REVIEW_SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/reviews.avsc").read_text())


def framed(schema_id: int, data: bytes) -> bytes:
    return b"\0" + schema_id.to_bytes(4) + data


def decode(registry, value, key=None, headers=()):
    """The event in a record, as a worker with no mapping reads it."""
    return Decoder(Mapping(), registry).read(Original("t", 0, 0, 1, key, value, headers))[0]


def avro(schema: dict, record: dict) -> bytes:
    data = io.BytesIO()
    fastavro.schemaless_writer(data, schema, record)
    return data.getvalue()


class RegistryServer(Server):
    name = "Apicurio"

    @property
    def url(self) -> str:
        return f"http://{self.address}/apis/ccompat/v6"

    def register(self, subject: str, schema: dict | str, **more: object) -> int:
        text = schema if isinstance(schema, str) else json.dumps(schema)
        url = f"{self.url}/subjects/{subject}/versions"
        reply = httpx.post(url, json={"schema": text, **more}, timeout=60)
        assert reply.is_success, reply.text
        return reply.json()["id"]

    def _prepare(self) -> list[str]:
        [jar] = cached(f"apicurio-{VERSION}", _fetch).glob("*-runner.jar")
        listen = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self.port}"]
        return [java(), "-Xmx256m", "-XX:TieredStopAtLevel=1", *listen, "-jar", str(jar)]

    def _is_ready(self, log: str) -> bool:
        return "Using In Memory (H2) SQL storage" in log and "Listening on" in log


def _fetch(folder: Path) -> None:
    artifact = f"io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
    from_maven_central("Apicurio Registry", folder, "copy", f"-Dartifact={artifact}")
    [archive] = folder.glob("*.tar.gz")
    shutil.unpack_archive(archive, folder)
    archive.unlink()
