"""Who is let in, and how the command starts."""

import re

import httpx
import pytest
from click.testing import CliRunner

from fairstars.errors import FairstarsError
from fairstars_app.cli import main
from fairstars_app.web.access import token_for
from fairstars_app.web.listening import listen
from tests.rigs.worker import Worker, eventually
from tests.web.rig import serving

TOKEN = "t0ken-for-tests"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(host, monkeypatch):
    monkeypatch.setenv("FAIRSTARS_TOKEN", " ")
    with pytest.raises(FairstarsError, match="set FAIRSTARS_TOKEN"):
        token_for(host)
    monkeypatch.setenv("FAIRSTARS_TOKEN", TOKEN)
    assert token_for(host) == TOKEN


def test_a_token_that_no_header_can_carry_is_refused(monkeypatch):
    monkeypatch.setenv("FAIRSTARS_TOKEN", "sécret")
    with pytest.raises(FairstarsError, match="ASCII"):
        token_for("127.0.0.1")


def test_the_token_guards_every_api_route(nothing_up):
    with serving(nothing_up, TOKEN) as http:
        paths = http.get("/openapi.json").json()["paths"]
        closed = paths.keys() - {"/health", "/live", "/ready"}
        guarded = [(method, path) for path in closed for method in paths[path]]
        assert len(guarded) > 10
        for method, path in guarded:
            assert paths[path][method]["security"]
            assert http.request(method, path, params={"token": TOKEN}).status_code == 401

        def score(sent):
            headers = {"Authorization": sent, "Host": "ratings.example"}
            return http.post("/api/score", json={"text": "Good"}, headers=headers).status_code

        assert score(f"Bearer {TOKEN}") == 200
        for wrong in (f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer", b"Bearer \xff"):
            assert score(wrong) == 401
        assert http.get("/health").status_code == http.get("/").status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("[::1]", 200),
        ("rebound.example:8000", 403),
        ("127.0.0.1.example", 403),
        ("", 403),
    ],
)
def test_without_a_token_only_loopback_names_are_answered(http, host, status):
    assert http.get("/api/top", headers={"Host": host}).status_code == status


def test_nothing_is_loaded_from_elsewhere(http):
    policy = http.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert http.get("/docs").status_code == http.get("/redoc").status_code == 404


def test_an_answer_cannot_drive_the_terminal_that_curl_prints_it_to(nothing_up):
    with serving(nothing_up) as http:
        scored = http.post("/api/score", json={"text": "Very\x7fgood, not\x9bbad"})
        refused = http.post("/api/score", json={"\x9b": 1})
    assert "\x9b" in refused.json()["detail"]
    assert any(not phrase["text"].isprintable() for phrase in scored.json()["phrases"])
    assert (scored.text + refused.text).isprintable()


def test_a_port_in_use_is_named():
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(main, ["serve", "--port", str(port)])
    assert result.exit_code == 1
    assert f"cannot listen on 127.0.0.1:{port}" in result.output


def test_the_command_serves_and_logs_no_secret(nothing_up, monkeypatch):
    monkeypatch.setenv("FAIRSTARS_TOKEN", TOKEN)
    with Worker(nothing_up, "--port", 0, command="serve") as server:
        url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", server.log), 180)[0]
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
            assert http.get("/api/top").status_code == 401
            sent = {"Authorization": f"Bearer {TOKEN}"}
            assert http.get("/api/top", headers=sent).status_code == 503
        server.stop()
        assert not re.search(f"{TOKEN}|s3cret|Traceback", server.log)
