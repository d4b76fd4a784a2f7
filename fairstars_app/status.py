"""Check the servers, their settings and the stream's progress."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Literal

from kafka.admin import ConfigResource
from kafka.errors import AuthorizationError
from msgspec import Struct

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars.store.connection import address, redis_errors
from fairstars.store.database import Database
from fairstars.store.progress import dirty_shards, stored_offsets
from fairstars.store.queries import Queries
from fairstars.store.rules import describe, read_rule
from fairstars.topics import Topics, open_topics

_SLOW_SWEEP_SECONDS = 60


class Check(Struct):
    """A problem needs action now; a warning is a risk."""

    name: str
    level: Literal["ok", "warning", "problem"]
    detail: str


def _check(name: str, detail: str, **trouble: Any) -> Check:
    """`warning` and `problem` each give advice, or something false."""
    for level in ("problem", "warning"):
        if advice := trouble.get(level):
            return Check(name, level, f"{detail}: {advice}")
    return Check(name, "ok", detail)


def checks(settings: Settings) -> list[Check]:
    """A server that does not answer is one problem, and the other is still checked."""
    database, committed = Database(settings), dict[int, int]()
    parts: dict[str, Callable[[], Iterator[Check]]] = {
        "kafka": lambda: _kafka(settings, committed),
        "redis": lambda: _redis(database, committed),
    }
    found: list[Check] = []
    for name, part in parts.items():
        try:
            found.extend(part())
        except FairstarsError as error:
            found.append(Check(name, "problem", str(error)))
    return found


def _kafka(settings: Settings, committed: dict[int, int]) -> Iterator[Check]:
    with open_topics(settings) as topics:
        yield _check("kafka", settings.kafka)
        names = (settings.topic, settings.scored_topic, settings.dead_topic)
        found = [_topic(topics, name) for name in names]
        yield from found
        if any(check.level == "problem" for check in found):
            return
        committed |= topics.committed(settings.group)
        members = len(topics.admin.describe_groups([settings.group])[settings.group]["members"])
        yield _check(
            "workers",
            f"{members} running, {topics.lag(settings.group):,} events behind",
            problem=not members and "start one with `fairstars worker`",
        )


def _topic(topics: Topics, name: str) -> Check:
    settings, label = topics.settings, f"topic {name}"
    if not topics.partitions(name):
        return _check(label, "missing", problem="a worker creates it, if it has the right to")
    ends, starts = topics.ends(name), topics.starts(name)
    records = sum(ends.values()) - sum(starts.values())
    config, advice = _configuration(topics, name), None
    compacted = "compact" in config.get("cleanup.policy", "compact")
    limits = {config.get("retention.ms", "-1"), config.get("retention.bytes", "-1")}
    if name == settings.topic and limits != {"-1"}:
        advice = "it expires reviews, which a rebuild or rescore then cannot replay"
    elif name == settings.scored_topic and not compacted:
        advice = "it is not compacted, so an erased review stays until it expires"
    elif name == settings.dead_topic and records:
        advice = "see `fairstars dead list`"
    return _check(label, f"{len(ends)} partitions, {records:,} records", warning=advice)


def _configuration(topics: Topics, name: str) -> dict[str, str]:
    """Empty if these credentials may not read it."""
    try:
        found = topics.admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")
    except AuthorizationError:
        return {}
    return {key: entry["value"] for key, entry in found.get("topic", {}).get(name, {}).items()}


def _redis(database: Database, committed: dict[int, int]) -> Iterator[Check]:
    with redis_errors(database.settings):
        nodes = [node.info() for node in database.primaries()]
    yield _check("redis", address(database.settings))
    lasting = all(node.get("aof_enabled") for node in nodes)
    yield _check(
        "persistence",
        "append-only file" if lasting else "no append-only file",
        warning=not lasting and "a restart means a long replay; set appendonly yes",
    )
    policies = {node.get("maxmemory_policy", "unknown") for node in nodes}
    yield _check(
        "eviction",
        ", ".join(sorted(policies)),
        problem=any(policy.startswith("allkeys") for policy in policies)
        and "an evicted key makes ratings wrong; set maxmemory-policy noeviction",
    )
    fullest = max(n["used_memory"] / n["maxmemory"] if n.get("maxmemory") else 0 for n in nodes)
    yield _check(
        "memory",
        f"{sum(node['used_memory'] for node in nodes) / 1e6:,.0f} MB",
        warning=fullest > 0.9 and f"{fullest:.0%} of maxmemory, at which the stream stops",
    )
    yield from _store(database, committed)


def _store(database: Database, committed: dict[int, int]) -> Iterator[Check]:
    if stored := read_rule(database):
        yield _check(
            "model",
            describe(stored.rule),
            warning=stored.replaying
            and "a rescore or rebuild is under way, and scores are mixed until it ends; "
            "if it has stopped, run it again",
        )
    counts, offsets = Queries(database).overview(), stored_offsets(database, committed)
    lost = sum(max(0, at - offsets[partition]) for partition, at in committed.items())
    yield _check(
        "ratings",
        f"{counts.reviews:,} reviews, {counts.businesses:,} businesses, {counts.users:,} users",
        problem=lost and f"Redis has lost {lost:,} events, which a running worker replays",
    )
    marked = dirty_shards(database, database.keys.shards).values()
    waited = max(0, time.time() - min(marked)) if marked else 0
    yield _check(
        "sweep",
        f"the oldest changed bias has waited {waited:.1f} s" if marked else "settled",
        warning=waited > _SLOW_SWEEP_SECONDS and "workers are stopped or far behind",
    )
