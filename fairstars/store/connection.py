"""Connect to one Redis, a Sentinel group or a Cluster, and name its failures."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import SplitResult, unquote_plus, urlsplit

from redis import ConnectionPool, Redis, RedisCluster, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from fairstars.errors import FairstarsError, Unavailable
from fairstars.settings import Settings

# redis-py's own retry would hide a restart, after which the caller must redo its whole batch.
_OPTIONS: dict[str, Any] = {
    "retry": Retry(NoBackoff(), 0),
    "socket_connect_timeout": 3,
    "socket_timeout": 5,
    "protocol": 2,
}
# A URL is often shared with an application, and redis-py lets its options outrank ours. The store
# needs RESP2, bytes, UTF-8 and no retries.
_IGNORED_IN_URL = {
    *("protocol", "legacy_responses", "decode_responses", "encoding", "encoding_errors"),
    *("retry", "retry_on_timeout", "retry_on_error", "cluster_error_retry_attempts"),
}
_PASSING = (
    *("OOM", "MISCONF", "BUSY", "LOADING", "READONLY", "NOREPLICAS", "MASTERDOWN", "TRYAGAIN"),
    # From within a script, while its slot moves or the Cluster fails over.
    *("non local key", "rehashing of slot", "cluster is down"),
)


def is_cluster(settings: Settings) -> bool:
    return settings.redis_url.partition("://")[0].endswith("+cluster")


def connect(settings: Settings) -> Any:
    """A client for redis://, redis+cluster:// or redis+sentinel://; `rediss` adds TLS."""
    try:
        with redis_errors(settings):
            return _client(settings.redis_url)
    except (TypeError, ValueError):
        # The parser's message may quote the password.
        raise FairstarsError(
            "FAIRSTARS_REDIS_URL is not like redis://host:6379/0, redis+cluster://host:6379 "
            "or redis+sentinel://host:26379,host:26379/service/0, with any password "
            "percent-encoded, and with only options that redis-py knows"
        ) from None


def _client(url: str) -> Any:
    scheme, _, rest = url.partition("://")
    plain, _, kind = scheme.partition("+")
    parts = urlsplit(f"{plain}://{rest}")
    # With a bare / or ? in the password, redis-py would take its first half for the address.
    if "@" in parts.path + parts.query + parts.fragment or kind not in ("", "cluster", "sentinel"):
        raise ValueError
    query = "&".join(
        option
        for option in parts.query.split("&")
        if unquote_plus(option.partition("=")[0]) not in _IGNORED_IN_URL
    )
    if kind == "sentinel":
        return _through_sentinels(parts._replace(query=query))
    url = f"{plain}://{parts.netloc}{parts.path}?{query}"
    _check(parse_url(url))
    return (RedisCluster if kind else Redis).from_url(url, **_OPTIONS)


def _check(options: dict[str, Any]) -> None:
    """Raise TypeError for an unknown option now, and not at the first command."""
    ConnectionPool(**options).make_connection()


def _through_sentinels(parts: SplitResult) -> Redis:
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError
    sentinels = [urlsplit(f"//{host}") for host in hosts.split(",")]
    options = dict(parse_url(f"{parts.scheme}://{credentials}{at}/{database}?{parts.query}"))
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    _check(options)
    options["ssl"] = options.pop("connection_class", None) is not None
    tls = {name: value for name, value in options.items() if name.startswith("ssl")}
    sentinel = Sentinel(
        [(found.hostname or "", found.port or 26379) for found in sentinels],
        sentinel_kwargs=_OPTIONS | tls | login,
    )
    return sentinel.master_for(service, **_OPTIONS | options)


def address(settings: Settings) -> str:
    """Where Redis is, without credentials."""
    return settings.redis_url.partition("://")[2].partition("?")[0].rpartition("@")[2]


@contextmanager
def redis_errors(settings: Settings) -> Iterator[None]:
    """Turn redis-py's errors into Unavailable (worth a retry) or FairstarsError."""
    try:
        yield
    except (exceptions.RedisError, exceptions.RedisClusterException) as error:
        raise _explained(error, settings) from None


def _explained(error: BaseException, settings: Settings) -> FairstarsError:
    # The Cluster client wraps whatever its first connection meets.
    if isinstance(error, exceptions.RedisClusterException) and error.__cause__:
        error = error.__cause__
    where, text = f"Redis at {address(settings)}", str(error)
    if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
        return FairstarsError(f"{where} refused these credentials: {text}")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return FairstarsError(
            f"{where} has a certificate that is not trusted: name its authority with "
            f"?ssl_ca_certs=FILE in FAIRSTARS_REDIS_URL ({text.rpartition('] ')[2]})"
        )
    if isinstance(error, MasterNotFoundError):
        if "AuthenticationError" in text:
            return FairstarsError(
                f"a Sentinel for {where} refused these credentials: check ?sentinel_password= "
                "in FAIRSTARS_REDIS_URL"
            )
        text = "no Sentinel knows a working primary of that name"
    if isinstance(error, exceptions.MovedError) and not is_cluster(settings):
        return FairstarsError(f"{where} is a Cluster: use redis+cluster:// in FAIRSTARS_REDIS_URL")
    if "Cluster mode is not enabled" in text:
        return FairstarsError(f"{where} is not a Cluster: use redis:// in FAIRSTARS_REDIS_URL")
    if isinstance(error, exceptions.OutOfMemoryError) or "maxmemory" in text:
        return Unavailable(f"{where} is out of memory: raise its maxmemory")
    if _is_final(error):
        return FairstarsError(f"{where} refused: {text}")
    return Unavailable(
        f"{where} does not answer ({text}). "
        "Check FAIRSTARS_REDIS_URL, or start local servers with `fairstars up`."
    )


def _is_final(error: BaseException) -> bool:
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
