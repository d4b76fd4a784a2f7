"""The server gives the rows of `fairstars status`, and checks once for all who ask."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from click.testing import CliRunner
from redis import Redis

from fairstars_app.cli import main
from tests.web.rig import answer, serving


def test_a_user_who_may_only_read_gets_the_commands_rows(filled):
    with Redis.from_url(filled.redis_url) as redis:
        rights = f"~{filled.redis_prefix}:* +@read +@connection -@dangerous".split()
        redis.execute_command("ACL", "SETUSER", "watcher", "on", ">s3cret", *rights)
    reader = replace(filled, redis_url=filled.redis_url.replace("//", "//watcher:s3cret@"))
    printed = CliRunner().invoke(main, ["status", "--json"], env=reader.to_env()).stdout
    with serving(reader) as http:
        found = answer(http, "status")
    assert found == list(map(json.loads, printed.splitlines()))
    assert {"workers", "ratings", "gaps"} <= {check["name"] for check in found}
    assert "s3cret" not in str(found)


def test_many_requests_share_one_run_and_none_waits_for_ever(nothing_up, monkeypatch):
    runs, may_end = [], threading.Event()

    def held(settings):
        runs.append(settings)
        may_end.wait(60)
        return []

    monkeypatch.setattr("fairstars_app.web.status.checks", held)
    monkeypatch.setattr("fairstars_app.web.status.WAIT_SECONDS", 0.3)
    monkeypatch.setattr("fairstars_app.web.status.KEPT_SECONDS", 600)
    with serving(nothing_up) as http, ThreadPoolExecutor(10) as pool:
        replies = pool.map(lambda _: answer(http, "status"), range(10))
        assert [check["level"] for [check] in replies] == ["problem"] * 10
        may_end.set()
        assert answer(http, "status") == answer(http, "status") == []
    assert len(runs) == 1
