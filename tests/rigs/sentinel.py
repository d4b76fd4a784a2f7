"""A Redis primary, its replica, and one Sentinel that watches them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from redis import Redis

from fairstars_app.local import RedisServer
from tests.rigs.worker import eventually

PASSWORD = "data-s3cret"
SENTINEL_PASSWORD = "sentinel-s3cret"


class _Sentinel(RedisServer):
    def _prepare(self) -> list[str]:
        return [*super()._prepare(), "--sentinel"]

    def _is_ready(self, log: str) -> bool:
        return "+slave" in log


class Watched(NamedTuple):
    primary: RedisServer
    replica: RedisServer
    sentinel: RedisServer


@contextmanager
def watched_redis(folder: Path) -> Iterator[Watched]:
    """The service's name is `ratings`."""
    data = {"requirepass": PASSWORD, "masterauth": PASSWORD, "repl-diskless-sync-delay": "0"}
    with RedisServer(folder / "primary", config=data) as primary:
        following = data | {"replicaof": f"127.0.0.1 {primary.port}"}
        watching = {
            "appendonly": "no",
            "requirepass": SENTINEL_PASSWORD,
            "sentinel monitor": f"ratings 127.0.0.1 {primary.port} 1",
            "sentinel auth-pass": f"ratings {PASSWORD}",
            "sentinel down-after-milliseconds": "ratings 2000",
            "sentinel failover-timeout": "ratings 5000",
        }
        with RedisServer(folder / "replica", config=following) as replica:
            with Redis("127.0.0.1", replica.port, password=PASSWORD) as client:
                eventually(lambda: client.info("replication")["master_link_status"] == "up")
            with _Sentinel(folder / "sentinel", config=watching) as sentinel:
                yield Watched(primary, replica, sentinel)
