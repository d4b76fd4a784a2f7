"""Outages, credentials and floods, against a small HTTP server that plays the registry."""

import base64
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import UUID

import pytest

from fairstars.errors import FairstarsError, InvalidEvent, Unavailable
from fairstars.events import Deletion, Review
from fairstars_app.local import free_port
from streams.kafka import registry as module
from streams.kafka.registry import Registry
from tests.rigs.registry import REVIEW_SCHEMA, avro, decode, framed

FIELDS = {"review_id": "r1", "business_id": "b1", "stars": 4.0}
DATA = avro(REVIEW_SCHEMA, FIELDS)
FOUND = (200, {"schema": json.dumps(REVIEW_SCHEMA)})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body = self.server.replies.get(self.path, (404, {"error_code": 40403}))
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'key:s3/cret').decode()}":
            status, body = 401, {}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.asked, http.replies = [], {"/schemas/ids/1": FOUND}
        http.url = f"http://key:s3%2Fcret@127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield http
        http.shutdown()


def test_with_no_registry_the_reason_names_the_setting():
    with pytest.raises(InvalidEvent, match="FAIRSTARS_REGISTRY_URL"):
        decode(Registry(None), framed(1, DATA))


@pytest.mark.parametrize("value", [b"\0", b"\0\0\0\1", framed(1, bytes(3 << 20))], ids=len)
def test_a_value_too_short_or_too_long_needs_no_request(server, value):
    with pytest.raises(InvalidEvent):
        decode(Registry(server.url), value)
    assert server.asked == []


def test_a_schema_is_fetched_once_and_the_password_is_not_logged(server, caplog):
    caplog.set_level(logging.DEBUG)
    registry = Registry(server.url)
    assert [decode(registry, framed(1, DATA)) for _ in range(3)] == [Review(**FIELDS)] * 3
    assert server.asked == ["/schemas/ids/1"]
    assert "/schemas/ids/1" in caplog.text
    assert "cret" not in caplog.text


def test_a_referenced_schema_is_fetched_even_if_it_is_soft_deleted(server):
    kind = {"type": "enum", "name": "shop.Id", "symbols": ["b0", "b1"]}
    types = {"review_id": "string", "business_id": "shop.Id", "stars": "int"}
    fields = [{"name": name, "type": type_} for name, type_ in types.items()]
    schema = json.dumps({"type": "record", "name": "Review", "fields": fields})
    reference = {"name": "shop.Id", "subject": "shop/id", "version": 3}
    server.replies["/schemas/ids/2"] = 200, {"schema": schema, "references": [reference]}
    server.replies["/subjects/shop%2Fid/versions/3?deleted=true"] = (
        200,
        {"schema": json.dumps(kind)},
    )
    assert decode(Registry(server.url), framed(2, b"\x04r1\x02\x08")) == Review(**FIELDS)


@pytest.mark.parametrize("header", [framed(1, b""), b"\1" + UUID(int=7).bytes], ids=["id", "guid"])
def test_the_schema_may_be_named_in_a_header(server, header):
    server.replies[f"/schemas/guids/{UUID(int=7)}"] = FOUND
    registry = Registry(server.url)
    assert decode(registry, DATA, headers=[("__value_schema_id", header)]) == Review(**FIELDS)
    assert decode(registry, None, DATA, [("__key_schema_id", header)]) == Deletion("r1")


@pytest.mark.parametrize("reply", [(500, {}), (429, {}), (404, "no such page"), (200, "log in")])
def test_an_outage_is_not_remembered(server, reply):
    registry = Registry(server.url)
    server.replies["/schemas/ids/1"] = reply
    with pytest.raises(Unavailable, match=f"HTTP {reply[0]}"):
        decode(registry, framed(1, DATA))
    server.replies["/schemas/ids/1"] = FOUND
    assert decode(registry, framed(1, DATA)) == Review(**FIELDS)


def test_refused_credentials_and_a_dead_server_are_outages(server):
    for port, reason in [(server.server_port, "refused the cred"), (free_port(), "not answer")]:
        with pytest.raises(Unavailable, match=reason) as raised:
            decode(Registry(f"http://key:hunter2@127.0.0.1:{port}"), framed(1, DATA))
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("url", ["key:hunter2@a", "http://k:hunter2/x@a", "http://k:1/hunter2@a"])
def test_a_malformed_url_is_not_repeated(url):
    with pytest.raises(FairstarsError, match="FAIRSTARS_REGISTRY_URL") as raised:
        Registry(url)
    assert "hunter2" not in str(raised.value)


def test_an_unknown_id_is_remembered_briefly(server, monkeypatch):
    registry = Registry(server.url)
    for _ in range(100):
        with pytest.raises(InvalidEvent, match="schema id 7"):
            decode(registry, framed(7, DATA))
    assert len(server.asked) == 1

    server.replies["/schemas/ids/7"] = FOUND
    later = module.time.monotonic() + module.REFUSAL_SECONDS + 1
    monkeypatch.setattr(module.time, "monotonic", lambda: later)
    assert decode(registry, framed(7, DATA)) == Review(**FIELDS)


def test_a_flood_of_stray_bytes_neither_floods_the_registry_nor_hides_a_real_schema(server):
    registry = Registry(server.url)
    for schema_id in range(10**8, 10**8 + 5000):
        with pytest.raises(InvalidEvent):
            decode(registry, framed(schema_id, DATA))
    assert len(server.asked) == module.FLOOD_REFUSALS
    assert decode(registry, framed(1, DATA)) == Review(**FIELDS)
