"""Check how the Redis servers are set up."""

from collections.abc import Iterator

from fairstars.store.connection import address, redis_errors
from fairstars.store.database import Database
from fairstars_app.status.check import Check, check


def redis_checks(database: Database) -> Iterator[Check]:
    with redis_errors(database.settings):
        nodes = [node.info() for node in database.primaries()]
    yield check("redis", address(database.settings))
    lasting = all(node.get("aof_enabled") for node in nodes)
    yield check(
        "persistence",
        "append-only file" if lasting else "no append-only file",
        warning=not lasting and "a restart means a long replay; set appendonly yes",
    )
    policies = {node.get("maxmemory_policy", "unknown") for node in nodes}
    yield check(
        "eviction",
        ", ".join(sorted(policies)),
        problem=any(policy.startswith("allkeys") for policy in policies)
        and "an evicted key makes ratings wrong; set maxmemory-policy noeviction",
    )
    fullest = max(n["used_memory"] / n["maxmemory"] if n.get("maxmemory") else 0 for n in nodes)
    yield check(
        "memory",
        f"{sum(node['used_memory'] for node in nodes) / 1e6:,.0f} MB",
        warning=fullest > 0.9 and f"{fullest:.0%} of maxmemory, at which the stream stops",
    )
