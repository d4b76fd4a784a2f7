"""Check the brokers, the topics and the workers' group."""

from collections.abc import Iterator

from kafka.admin import ConfigResource
from kafka.errors import AuthorizationError

from fairstars.kafka.topic_state import ACCEPTING, Ledger
from fairstars.kafka.topics import REPLICAS, Topics, open_topics
from fairstars.settings import Settings
from fairstars.store.database import Database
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
        members = topics.members(settings.group)
        yield check(
            "workers",
            f"{members} running, {topics.lag(settings.group):,} events behind",
            problem=not members and "start one with `fairstars worker`",
        )


def gap_checks(database: Database) -> Iterator[Check]:
    """Records that Kafka no longer has, and that Redis never had or has lost."""
    ledger = Ledger(database)
    with open_topics(database.settings) as topics:
        missing, doubts = ledger.missing(topics), ledger.read(topics).doubts
    yield check(
        "gaps",
        "; ".join(missing + doubts) or "none",
        problem=missing and ACCEPTING,
        warning=doubts and ACCEPTING,
    )


def _feed_topic(topics: Topics, brokers: int) -> Check:
    """Workers go on without this one."""
    name, trouble = topics.settings.feed_topic, "missing"
    try:
        if topics.partitions(name):
            return _topic(topics, name, brokers)
    except AuthorizationError:
        trouble = "not allowed"
    advice = "no rating change is published until workers may create it, or it exists for them"
    return check(f"topic {name}", trouble, warning=advice)


def _topic(topics: Topics, name: str, brokers: int) -> Check:
    settings, label = topics.settings, f"topic {name}"
    if not (partitions := topics.describe(name)["partitions"]):
        return check(label, "missing", problem="a worker creates it, if it has the right to")
    if offline := [each["partition_index"] for each in partitions if each["leader_id"] < 0]:
        return check(label, f"no leader for partitions {sorted(offline)}", problem=_START_BROKERS)
    ends, starts = topics.ends(name), topics.starts(name)
    records = sum(ends.values()) - sum(starts.values())
    config, advice = _configuration(topics, name), None
    compacted = "compact" in config.get("cleanup.policy", "compact")
    limits = {config.get("retention.ms", "-1"), config.get("retention.bytes", "-1")}
    if name == settings.topic and limits != {"-1"}:
        advice = "it expires reviews, which a rebuild or rescore then cannot replay"
    elif name == settings.scored_topic and not compacted:
        advice = "it is not compacted, so an erased review stays until it expires"
    elif name == settings.feed_topic and not compacted:
        advice = "it is not compacted, so a rating that holds still expires"
    elif name == settings.dead_topic and records:
        advice = "see `fairstars dead list`"

    replicas = min(len(each["replica_nodes"]) for each in partitions)
    in_sync = min(len(each["isr_nodes"]) for each in partitions)
    quorum = int(config.get("min.insync.replicas", 0))
    refusing = in_sync < min(quorum, replicas)
    return check(
        label,
        f"{len(ends)} partitions, {records:,} records, {in_sync} of {replicas} replicas in sync",
        problem=refusing and f"writes wait for {quorum}; {_START_BROKERS}",
        warning="; ".join(filter(None, [advice, _weakness(replicas, in_sync, quorum, brokers)])),
    )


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
