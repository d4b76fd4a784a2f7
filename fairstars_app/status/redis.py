"""Check how the Redis servers are set up. A managed server may leave any field out of INFO."""

from collections.abc import Iterator
from typing import Any

from fairstars.store.connection import address, redis_errors
from fairstars.store.database import Database
from fairstars_app.status.check import Check, check

_Nodes = list[dict[str, Any]]
_UNKNOWN = "not reported"


def redis_checks(database: Database) -> Iterator[Check]:
    with redis_errors(database.settings):
        nodes = [node.info() for node in database.primaries()]
    yield check("redis", address(database.settings))
    yield _persistence(nodes)
    yield _eviction(nodes)
    yield _memory(nodes)


def _persistence(nodes: _Nodes) -> Check:
    enabled = {node.get("aof_enabled") for node in nodes}
    if 0 in enabled:
        advice = "a restart means a long replay; set appendonly yes"
        return check("persistence", "no append-only file", warning=advice)
    if None in enabled:
        advice = "unless the provider keeps the data, a restart means a long replay"
        return check("persistence", _UNKNOWN, warning=advice)
    return check("persistence", "append-only file")


def _eviction(nodes: _Nodes) -> Check:
    policies = {node.get("maxmemory_policy", _UNKNOWN) for node in nodes}
    return check(
        "eviction",
        ", ".join(sorted(policies)),
        problem=any(policy.startswith("allkeys") for policy in policies)
        and "an evicted key makes ratings wrong; set maxmemory-policy noeviction",
        warning=_UNKNOWN in policies
        and "make sure that the provider never evicts a key that has no expiry",
    )


def _memory(nodes: _Nodes) -> Check:
    if any("used_memory" not in node for node in nodes):
        return check("memory", _UNKNOWN)
    fullest = max(n["used_memory"] / n["maxmemory"] if n.get("maxmemory") else 0 for n in nodes)
    return check(
        "memory",
        f"{sum(node['used_memory'] for node in nodes) / 1e6:,.0f} MB",
        warning=fullest > 0.9 and f"{fullest:.0%} of maxmemory, at which the stream stops",
    )
