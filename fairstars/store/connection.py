"""Connect to one Redis, a Sentinel group or a Cluster, and name its failures."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisCluster, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from fairstars.errors import FairstarsError, Unavailable
from fairstars.settings import Settings

# redis-py's own retry would hide a restart, after which the caller must redo its whole batch.
_OPTIONS: dict[str, Any] = {
    "retry": Retry(NoBackoff(), 0),
    "socket_connect_timeout": 3,
    "socket_timeout": 5,
    "protocol": 2,
}
_PASSING = ("OOM", "MISCONF", "BUSY", "LOADING", "READONLY", "NOREPLICAS", "MASTERDOWN", "TRYAGAIN")


def is_cluster(settings: Settings) -> bool:
    return settings.redis_url.partition("://")[0].endswith("+cluster")


def connect(settings: Settings) -> Any:
    """A client for redis://, redis+cluster:// or redis+sentinel://; `rediss` adds TLS."""
    scheme, _, rest = settings.redis_url.partition("://")
    plain, _, kind = scheme.partition("+")
    url = f"{plain}://{rest}"
    try:
        with redis_errors(settings):
            if kind == "cluster":
                return RedisCluster.from_url(url, **_OPTIONS)
            if kind == "sentinel":
                return _through_sentinels(url)
            return Redis.from_url(settings.redis_url, **_OPTIONS)
    except ValueError:
        # The parser's message may quote the password.
        raise FairstarsError(
            "FAIRSTARS_REDIS_URL is not like redis://host:6379/0, redis+cluster://host:6379 "
            "or redis+sentinel://host:26379,host:26379/service/0"
        ) from None


def _through_sentinels(url: str) -> Redis:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError
    sentinels = [urlsplit(f"//{host}") for host in hosts.split(",")]
    options = dict(parse_url(f"{parts.scheme}://{credentials}{at}/{database}?{parts.query}"))
    options["ssl"] = options.pop("connection_class", None) is not None
    tls = {name: value for name, value in options.items() if name.startswith("ssl")}
    sentinel = Sentinel(
        [(found.hostname, found.port or 26379) for found in sentinels],
        sentinel_kwargs=_OPTIONS | tls | {"password": options.pop("sentinel_password", None)},
    )
    return sentinel.master_for(service, **_OPTIONS, **options)


def address(settings: Settings) -> str:
    """Where Redis is, without credentials."""
    return settings.redis_url.partition("://")[2].partition("?")[0].rpartition("@")[2]


@contextmanager
def redis_errors(settings: Settings) -> Iterator[None]:
    """Turn redis-py's errors into Unavailable (worth a retry) or FairstarsError."""
    try:
        yield
    except (exceptions.RedisError, exceptions.RedisClusterException) as error:
        where = f"Redis at {address(settings)}"
        if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
            raise FairstarsError(f"{where} refused these credentials: {error}") from None
        if isinstance(error, exceptions.OutOfMemoryError) or "maxmemory" in str(error):
            raise Unavailable(f"{where} is out of memory: raise its maxmemory") from None
        if _is_final(error):
            raise FairstarsError(f"{where} refused: {error}") from error
        raise Unavailable(
            f"{where} does not answer ({error}). "
            "Check FAIRSTARS_REDIS_URL, or start local servers with `fairstars up`."
        ) from None


def _is_final(error: Exception) -> bool:
    passing = (
        exceptions.AskError,
        exceptions.ClusterError,
        exceptions.NoScriptError,
        exceptions.ReadOnlyError,
        exceptions.TryAgainError,
    )
    return (
        isinstance(error, exceptions.ResponseError)
        and not isinstance(error, passing)
        and not any(word in str(error) for word in _PASSING)
    )
