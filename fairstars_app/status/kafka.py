"""Check the brokers, the topics and the workers' group."""

from collections.abc import Iterator

from kafka.admin import ConfigResource
from kafka.errors import AuthorizationError

from fairstars.kafka.topics import REPLICAS, Topics, open_topics
from fairstars.settings import Settings
from fairstars_app.status.check import Check, check

_START_BROKERS = "start the brokers that are down"


def kafka_checks(settings: Settings, committed: dict[int, int]) -> Iterator[Check]:
    with open_topics(settings) as topics:
        yield check("kafka", settings.kafka)
        names = (settings.topic, settings.scored_topic, settings.dead_topic)
        brokers = len(topics.ask(lambda admin: admin.describe_cluster())["brokers"])
        found = [_topic(topics, name, brokers) for name in names]
        yield from found
        if any(each.level == "problem" for each in found):
            return
        yield _feed_topic(topics, brokers)
        committed |= topics.committed(settings.group)
        members, lag = topics.members(settings.group), topics.lag(settings.group)
        waiting = f"{_events(lag)} cannot be scored" if lag else "new reviews are not scored"
        yield check(
            "workers",
            f"{members} running, {lag:,} events behind",
            problem=not members
            and f"no worker is running, so {waiting}: start one with `fairstars worker`",
        )


def _events(count: int) -> str:
    return f"{count:,} event{'s' * (count != 1)}"


def _feed_topic(topics: Topics, brokers: int) -> Check:
    """Workers go on without this one."""
    name, trouble = topics.settings.feed_topic, "is missing"
    try:
        if topics.partitions(name):
            return _topic(topics, name, brokers)
    except AuthorizationError:
        trouble = "is closed to these credentials"
    advice = "no rating change is published until workers may create it, or it exists for them"
    return Check(f"topic {name}", "warning", f"the topic {name} {trouble}: {advice}")


def _topic(topics: Topics, name: str, brokers: int) -> Check:
    label = f"topic {name}"
    if not (partitions := topics.describe(name)["partitions"]):
        advice = "start `fairstars worker`, which creates it if it has the right to"
        return Check(label, "problem", f"a topic that workers need is missing: {advice}")
    if offline := sorted(each["partition_index"] for each in partitions if each["leader_id"] < 0):
        leaderless = f"the topic {name} has no leader for partitions {offline}"
        return Check(label, "problem", f"{leaderless}: {_START_BROKERS}")
    ends, starts = topics.ends(name), topics.starts(name)
    records = sum(ends.values()) - sum(starts.values())
    config = _configuration(topics, name)
    replicas = min(len(each["replica_nodes"]) for each in partitions)
    in_sync = min(len(each["isr_nodes"]) for each in partitions)
    quorum = int(config.get("min.insync.replicas", 0))
    synced = f"{in_sync} of {replicas} replicas in sync"
    weakness = _weakness(replicas, in_sync, quorum, brokers)
    risks = (
        _content_risk(topics.settings, name, config, records),
        weakness and f"the topic {name} has {synced}: {weakness}",
    )
    return check(
        label,
        f"{len(ends)} partitions, {records:,} records, {synced}",
        problem=in_sync < min(quorum, replicas)
        and f"the topic {name} has {synced}, and writes wait for {quorum}: {_START_BROKERS}",
        warning="; ".join(filter(None, risks)),
    )


def _content_risk(
    settings: Settings, name: str, config: dict[str, str], records: int
) -> str | None:
    compacted = "compact" in config.get("cleanup.policy", "compact")
    limits = {config.get("retention.ms", "-1"), config.get("retention.bytes", "-1")}
    if name == settings.topic and limits != {"-1"}:
        return f"the topic {name} expires reviews, which a rebuild or rescore then cannot replay"
    if name == settings.scored_topic and not compacted:
        return f"the topic {name} is not compacted, so an erased review stays until it expires"
    if name == settings.feed_topic and not compacted:
        return f"the topic {name} is not compacted, so a rating that holds still expires"
    if name == settings.dead_topic and records:
        refused = f"workers have refused {_events(records)} as invalid (dead letters)"
        return f"{refused}: see why with `fairstars dead list`"
    return None


def _weakness(replicas: int, in_sync: int, quorum: int, brokers: int) -> str | None:
    if replicas < (possible := min(REPLICAS, brokers)):
        return f"give it {possible} replicas, with kafka-reassign-partitions.sh"
    if replicas >= REPLICAS and quorum == 1:
        return "one broker alone may confirm a write, and then lose it; set min.insync.replicas=2"
    return "a broker is down or behind" if in_sync < replicas else None


def _configuration(topics: Topics, name: str) -> dict[str, str]:
    """Empty if these credentials may not read it."""
    try:
        wanted = [ConfigResource("TOPIC", name)]
        found = topics.ask(lambda admin: admin.describe_configs(wanted, config_filter="all"))
    except AuthorizationError:
        return {}
    return {key: entry["value"] for key, entry in found.get("topic", {}).get(name, {}).items()}
