"""An outage never fails liveness, and only Redis's fails readiness."""

import os
import signal
from dataclasses import replace

from fairstars_app.local import RedisServer
from tests.rigs.worker import eventually
from tests.web.rig import serving


def probes(http):
    return [http.get(path).status_code for path in ("/live", "/health", "/ready")]


def test_readiness_follows_redis_while_kafka_is_down(nothing_up, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("fairstars_app.web.probes.WAIT_SECONDS", 0.5)
    redis = RedisServer(tmp_path)
    with serving(replace(nothing_up, redis_url=redis.url), "token") as http:
        assert probes(http) == probes(http) == [200, 200, 503]
        assert redis.address not in http.get("/ready").text
        eventually(lambda: caplog.text.count(f"Not ready: Redis at {redis.address}") == 1, 5)
        with redis:
            eventually(lambda: probes(http) == [200, 200, 200])
            os.kill(redis.pid, signal.SIGSTOP)
            assert probes(http) == [200, 200, 503]
            os.kill(redis.pid, signal.SIGCONT)
            eventually(lambda: probes(http) == [200, 200, 200])
        assert probes(http) == [200, 200, 503]


def test_a_user_who_may_not_read_the_ratings_is_not_ready(nothing_up, tmp_path, caplog):
    with (
        RedisServer(tmp_path, config={"user default": "on nopass ~other:* +@all"}) as redis,
        serving(replace(nothing_up, redis_url=redis.url)) as http,
    ):
        assert probes(http) == [200, 200, 503]
    assert "refused these credentials" in caplog.text
