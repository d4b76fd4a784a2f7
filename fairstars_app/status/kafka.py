"""Check the brokers, the topics and the workers' group."""

from collections.abc import Iterator

from kafka.admin import ConfigResource
from kafka.errors import AuthorizationError

from fairstars.settings import Settings
from fairstars.topics import Topics, open_topics
from fairstars_app.status.check import Check, check


def kafka_checks(settings: Settings, committed: dict[int, int]) -> Iterator[Check]:
    with open_topics(settings) as topics:
        yield check("kafka", settings.kafka)
        names = (settings.topic, settings.scored_topic, settings.dead_topic)
        found = [_topic(topics, name) for name in names]
        yield from found
        if any(each.level == "problem" for each in found):
            return
        committed |= topics.committed(settings.group)
        members = len(topics.admin.describe_groups([settings.group])[settings.group]["members"])
        yield check(
            "workers",
            f"{members} running, {topics.lag(settings.group):,} events behind",
            problem=not members and "start one with `fairstars worker`",
        )


def _topic(topics: Topics, name: str) -> Check:
    settings, label = topics.settings, f"topic {name}"
    if not topics.partitions(name):
        return check(label, "missing", problem="a worker creates it, if it has the right to")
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
    return check(label, f"{len(ends)} partitions, {records:,} records", warning=advice)


def _configuration(topics: Topics, name: str) -> dict[str, str]:
    """Empty if these credentials may not read it."""
    try:
        found = topics.admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")
    except AuthorizationError:
        return {}
    return {key: entry["value"] for key, entry in found.get("topic", {}).get(name, {}).items()}
