import asyncio
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import pytest
from click.testing import CliRunner

from fairstars import AsyncClient, Client, Unavailable
from fairstars.moderation import Decision
from fairstars_app.cli import main
from fairstars_app.commands.suspects import hide_command
from tests.rigs.site import crowd, honest, review
from tests.web.rig import answer, serving


@pytest.fixture
def attacked(site):
    site.write(honest(), crowd("Joe's", 5, 50), [review("inn", 5, "\x1b[2J", 1) for _ in range(9)])
    return site


def test_every_interface_gives_the_same_rows_to_a_user_who_can_only_read(attacked, settings):
    name, redis = settings.redis_prefix, attacked.writer.database
    rights = f"~{name}:* +@read +@connection -@dangerous".split()
    redis.ask("ACL", "SETUSER", name, "on", ">word", *rights)
    reader = replace(settings, redis_url=settings.redis_url.replace("//", f"//{name}:word@"))
    expected = json.loads(msgspec.json.encode(attacked.client.suspects()))
    assert expected[0]["hide"] == [
        {"action": "hide", "business_id": "Joe's", "from": "2025-02-04", "to": "2025-02-04"}
    ]

    async def awaited():
        async with AsyncClient(reader) as client:
            return await client.suspects()

    assert asyncio.run(awaited()) == attacked.client.suspects()
    printed = CliRunner().invoke(main, ["suspects", "--json"], env=reader.to_env()).stdout
    assert list(map(json.loads, printed.splitlines())) == expected
    with serving(reader) as http:
        assert answer(http, "suspects") == expected
        assert answer(http, "suspects", limit=1) == expected[:1]
        assert http.get("/api/suspects?limit=0").status_code == 422


def test_an_id_cannot_drive_the_terminal(attacked, settings):
    printed = CliRunner().invoke(main, ["suspects"], env=settings.to_env(), color=True).stdout
    assert "hide --business 'Joe'\"'\"'s' --from 2025-02-04 --to 2025-02-04\n" in printed
    assert "repeats: user \\x1b[2J\n" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    "id", ["a b", "it's", "$(echo x); `echo y`", "\n1'\\\x1b!", "é\u202e", "*"]
)
def test_a_printed_command_gives_the_shell_the_id_unchanged(id):
    command = hide_command(Decision("hide", user_id=id))
    assert command.isprintable()
    script = f'fairstars() {{ printf "%s\\0" "$@"; }}; {command}'
    words = subprocess.check_output(["bash", "-c", script]).decode().split("\0")
    assert words == ["hide", "--user", id, ""]


def test_many_requests_share_one_scan_and_hold_up_no_other(attacked, settings, monkeypatch):
    scans, began, may_end, scan = [], threading.Event(), threading.Event(), Client.suspects

    def held(client, limit):
        scans.append(limit)
        began.set()
        may_end.wait(60)
        return scan(client, limit)

    monkeypatch.setattr(Client, "suspects", held)
    monkeypatch.setattr("fairstars_app.web.suspects._LEAST_SECONDS", 600)
    # More requests than the server has threads.
    with serving(settings) as http, ThreadPoolExecutor(50) as pool:
        replies = [pool.submit(answer, http, "suspects", limit=n + 2) for n in range(50)]
        began.wait(60)
        assert answer(http, "business", id="inn")["count"] == 9
        assert not any(reply.done() for reply in replies)
        may_end.set()
        assert {len(reply.result()) for reply in replies} == {2}
    assert len(scans) == 1


def test_a_failed_scan_is_not_kept(attacked, settings, monkeypatch):
    def fail(*_):
        raise Unavailable("Redis is away")

    with serving(settings) as http:
        with monkeypatch.context() as patch:
            patch.setattr(Client, "suspects", fail)
            reply = http.get("/api/suspects")
        assert (reply.status_code, reply.json()) == (503, {"detail": "Redis is away"})
        assert len(answer(http, "suspects")) == 2
