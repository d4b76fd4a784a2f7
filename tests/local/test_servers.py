"""The launcher: lasting data, loopback only, and care with other processes."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from click.testing import CliRunner
from kafka import KafkaConsumer, KafkaProducer
from redis import Redis

from fairstars.errors import FairstarsError
from fairstars_app.cli import main
from fairstars_app.local import LocalServers, RedisServer, free_port


def fairstars(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_up_and_down_keep_the_data_through_a_crash(tmp_path):
    servers = LocalServers(tmp_path)
    options = ["--dir", tmp_path, "--kafka-port", servers.kafka.port]
    options += ["--redis-port", servers.redis.port]
    try:
        assert fairstars("up", *options).stdout.splitlines() == [
            f"export FAIRSTARS_KAFKA={servers.kafka.address}",
            f"export FAIRSTARS_REDIS_URL={servers.redis.url}",
        ]
        pids = servers.kafka.pid, servers.redis.pid
        assert fairstars("up", *options).exit_code == 0
        assert (servers.kafka.pid, servers.redis.pid) == pids
        sockets = [found for pid in pids for found in psutil.Process(pid).net_connections()]
        assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"] * 3

        with closing(KafkaProducer(bootstrap_servers=servers.kafka.address)) as producer:
            producer.send("reviews", b"kept").get(30)
        Redis.from_url(servers.redis.url).set("key", "kept")
        servers.kill()
        assert fairstars("up", *options).exit_code == 0

        assert Redis.from_url(servers.redis.url).get("key") == b"kept"
        reader = KafkaConsumer(
            "reviews",
            bootstrap_servers=servers.kafka.address,
            auto_offset_reset="earliest",
            consumer_timeout_ms=60_000,
        )
        with closing(reader):
            assert next(reader).value == b"kept"

        assert "Stopped" in fairstars("down", "--dir", tmp_path).stdout
        assert (servers.kafka.pid, servers.redis.pid) == (None, None)
        assert "No server" in fairstars("down", *options).stdout
    finally:
        servers.kill()


def test_a_busy_port_is_named_and_nothing_is_left_running(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = fairstars(
            "up", "--dir", tmp_path, "--kafka-port", port, "--redis-port", free_port()
        )
    assert result.exit_code == 1
    assert f"127.0.0.1:{port}: Address already in use" in result.stderr
    assert "--kafka-port" in result.stderr
    assert LocalServers(tmp_path).redis.pid is None


def test_a_server_that_fails_to_start_shows_its_log(tmp_path):
    with pytest.raises(FairstarsError, match="no-such-option"):
        RedisServer(tmp_path, config={"no-such-option": "1"}).start()


def test_one_folder_cannot_serve_two_ports(tmp_path):
    with RedisServer(tmp_path) as first, pytest.raises(FairstarsError, match=str(first.port)):
        RedisServer(tmp_path).start()


def test_racing_starts_make_one_server(tmp_path):
    port = free_port()
    try:
        with ThreadPoolExecutor(4) as pool:
            started = list(pool.map(lambda _: RedisServer(tmp_path, port).start(), range(4)))
        assert sorted(started) == [False, False, False, True]
    finally:
        RedisServer(tmp_path).stop()


def test_a_pid_that_passed_to_another_process_is_left_alone(tmp_path):
    command = [sys.executable, "-c", "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as other:
        (tmp_path / "server.pid").write_text(f"{other.pid} 1\n")
        server = RedisServer(tmp_path)
        assert server.pid is None
        server.stop()
        other.communicate(os.linesep.encode())
    assert other.returncode == 0
