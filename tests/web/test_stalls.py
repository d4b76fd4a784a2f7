"""A client that stalls loses its connection, and holds little until then."""

import select
import socket
import time
from contextlib import ExitStack

import pytest

from tests.rigs.worker import eventually
from tests.web.rig import serving

GET = b"GET /live HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /api/score HTTP/1.1\r\nHost: localhost\r\n"
UPLOAD = POST + b"Content-Length: 1000000\r\n\r\n"


@pytest.fixture
def http(nothing_up):
    with serving(nothing_up) as http:
        yield http


def sending(http, data):
    connection = socket.create_connection((http.base_url.host, http.base_url.port), timeout=20)
    connection.sendall(data)
    return connection


def statuses_until_closed(connection):
    with connection, connection.makefile("rb") as answers:
        return [int(answer[:3]) for answer in answers.read().split(b"HTTP/1.1 ")[1:]]


def test_a_request_that_stalls_at_any_point_is_dropped(http, monkeypatch):
    monkeypatch.setattr("fairstars_app.web.deadlines.SILENT_SECONDS", 0.5)
    expected = {
        b"": [],
        POST: [408],
        UPLOAD + b'{"text": "': [408],
        POST + b"Transfer-Encoding: chunked\r\n\r\n5\r\nab": [408],
        GET + POST: [200, 408],
        GET + UPLOAD: [200, 408],
        UPLOAD.replace(b"score", b"nothing"): [404],
    }
    connections = {sent: sending(http, sent) for sent in expected}
    assert {sent: statuses_until_closed(each) for sent, each in connections.items()} == expected


@pytest.mark.parametrize("start", [POST + b"Slow: ", UPLOAD])
def test_a_byte_now_and_then_does_not_keep_a_request_open(http, monkeypatch, start):
    monkeypatch.setattr("fairstars_app.web.deadlines.REQUEST_SECONDS", 0.5)
    with sending(http, start) as connection:
        for _ in range(100):
            if select.select([connection], [], [], 0.05)[0]:
                break
            connection.sendall(b"a")
        else:
            pytest.fail("the server is still waiting")
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_slow_answer_is_not_taken_for_a_stall(http, monkeypatch):
    for limit in ("SILENT_SECONDS", "REQUEST_SECONDS"):
        monkeypatch.setattr(f"fairstars_app.web.deadlines.{limit}", 1)
    monkeypatch.setattr("fairstars.Client.top", lambda *_, **__: time.sleep(1.5) or [])
    asked = GET.replace(b"/live", b"/api/top") + GET
    assert statuses_until_closed(sending(http, asked)) == [200, 200]


def test_stalled_uploads_share_a_limit_and_give_it_back(http, monkeypatch):
    def score(length):
        return http.post("/api/score", json={"text": "a" * length}).status_code

    monkeypatch.setattr("fairstars_app.web.bodies.MAX_ARRIVING_BYTES", 100_000)
    assert score(50_000) == 200
    with ExitStack() as stalled:
        for _ in range(4):
            stalled.enter_context(sending(http, UPLOAD + b" " * 30_000))
        eventually(lambda: score(50_000) == 503, 5)
        assert score(1000) == 200
    eventually(lambda: score(90_000) == 200, 5)
