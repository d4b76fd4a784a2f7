"""Check how the Redis servers are set up. A managed server may leave any field out of INFO."""

from collections.abc import Iterator
from typing import Any

from redis.exceptions import NoPermissionError

from fairstars.store.connection import address, redis_errors
from fairstars.store.database import Database
from fairstars_app.status.check import Check, check

_Nodes = list[dict[str, Any]]
_UNKNOWN = "not reported by Redis"


def redis_checks(database: Database) -> Iterator[Check]:
    with redis_errors(database.settings):
        nodes = list(map(_info, database.primaries()))
    yield check("redis", address(database.settings))
    yield _persistence(nodes)
    yield _eviction(nodes)
    yield _memory(nodes)


def _info(node: Any) -> dict[str, Any]:
    """Empty for a user who may only read keys, as the page's server may be."""
    try:
        return node.info()
    except NoPermissionError:
        return {}


def _persistence(nodes: _Nodes) -> Check:
    enabled = {node.get("aof_enabled") for node in nodes}
    if 0 in enabled:
        risk = "Redis has no append-only file, so a restart means a long replay: set appendonly yes"
        return Check("persistence", "warning", risk)
    if None in enabled:
        risk = "whether it keeps its data on disk. If not, a restart means a long replay"
        return Check("persistence", "warning", f"{_UNKNOWN}: {risk}")
    return check("persistence", "append-only file")


def _eviction(nodes: _Nodes) -> Check:
    policies = {node.get("maxmemory_policy", _UNKNOWN) for node in nodes}
    return check(
        "eviction",
        ", ".join(sorted(policies)),
        problem=any(policy.startswith("allkeys") for policy in policies)
        and "Redis may evict keys, which makes ratings wrong: set maxmemory-policy noeviction",
        warning=_UNKNOWN in policies
        and f"{_UNKNOWN}: whether it evicts. Make sure that it never drops a key with no expiry",
    )


def _memory(nodes: _Nodes) -> Check:
    if any("used_memory" not in node for node in nodes):
        return check("memory", _UNKNOWN)
    fullest = max(n["used_memory"] / n["maxmemory"] if n.get("maxmemory") else 0 for n in nodes)
    return check(
        "memory",
        f"{sum(node['used_memory'] for node in nodes) / 1e6:,.0f} MB",
        warning=fullest > 0.9
        and f"Redis is {fullest:.0%} full, and the stream stops when it is full: raise maxmemory",
    )
