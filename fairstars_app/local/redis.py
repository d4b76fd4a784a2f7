"""One Redis or Valkey server."""

from fairstars_app.local.ports import HOST
from fairstars_app.local.programs import redis_server
from fairstars_app.local.server import Server

_CONFIG = {
    "bind": HOST,
    "appendonly": "yes",
    "appendfsync": "everysec",
    # At the default of 64 MB, loading a history would fork a rewrite every few seconds.
    "auto-aof-rewrite-min-size": "1gb",
    "save": '""',
    "maxmemory-policy": "noeviction",
}


class RedisServer(Server):
    """Redis at `url`. Each entry of `config` is a line of redis.conf."""

    name = "Redis"

    @property
    def url(self) -> str:
        return f"redis://{self.address}/0"

    def _prepare(self) -> list[str]:
        config = _CONFIG | {"port": str(self.port)} | self.config
        path = self.folder / "redis.conf"
        path.write_text("".join(f"{key} {value}\n" for key, value in config.items()))
        return [redis_server(), str(path)]

    def _is_ready(self, log: str) -> bool:
        return "Ready to accept connections" in log
