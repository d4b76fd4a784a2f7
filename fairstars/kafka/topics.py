"""Create the topics, and find how far they and their consumer groups have come."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from operator import methodcaller
from typing import Any, TypeVar

import msgspec
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    InvalidReplicationFactorError,
    RetriableError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.protocol.consumer import IsolationLevel

from fairstars.errors import FairstarsError
from fairstars.events import MAX_EVENT_BYTES
from fairstars.kafka.connection import CONNECT_TIMEOUT_MS, connection, kafka_errors
from fairstars.settings import Settings

REPLICAS = 3
_DAY_MS = 86_400_000
_FAILOVER_SECONDS = 12  # By default, a cluster gives a silent broker 9.
_Result = TypeVar("_Result")

# One broker may deny a new topic that another has confirmed. By when all will have heard of it:
_SPREAD_SECONDS = 5
_spread_by: dict[str, float] = {}


def _configurations(settings: Settings) -> dict[str, dict[str, str]]:
    return {
        # A rebuild replays this topic, so it keeps everything.
        settings.topic: {
            "retention.ms": "-1",
            "retention.bytes": "-1",
            "max.message.bytes": str(MAX_EVENT_BYTES + 100_000),
        },
        # Without a limit on the lag, a quiet topic would keep an erased review for ever.
        settings.scored_topic: {
            "cleanup.policy": "compact",
            "max.compaction.lag.ms": str(7 * _DAY_MS),
        },
        settings.dead_topic: {"retention.ms": str(30 * _DAY_MS)},
    }


def _missing(topic: str) -> FairstarsError:
    return FairstarsError(f"the topic {topic} does not exist: a worker creates it as it starts")


class _Commit(msgspec.Struct):
    topic_id: str


def commit_note(metadata: str | None, kind: type[_Result]) -> _Result | None:
    """What a worker noted in a commit. None if Kafka's tools or the first release made it."""
    try:  # confluent-kafka sends the C string's final zero too.
        return msgspec.json.decode((metadata or "").rstrip("\0"), type=kind)
    except msgspec.DecodeError:
        return None


def is_commit_for(topic_id: str, metadata: str | None) -> bool:
    """False for a commit that a worker made in an earlier topic of the same name."""
    note = commit_note(metadata, _Commit)
    return note is None or note.topic_id == topic_id


class Topics:
    """An administrative connection to Kafka, which outlasts the death of one broker."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.admin = self._connect()

    def _connect(self) -> KafkaAdminClient:
        return KafkaAdminClient(
            **connection(self.settings), bootstrap_timeout_ms=CONNECT_TIMEOUT_MS
        )

    def close(self) -> None:
        self.admin.close()

    def ask(self, question: Callable[[KafkaAdminClient], _Result]) -> _Result:
        """Repeat a request until a dead broker's partitions and groups have passed to others."""
        deadline = time.monotonic() + _FAILOVER_SECONDS
        while True:
            try:
                return question(self.admin)
            except RetriableError:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.2)
            # A client goes on asking the controller and the coordinator that it first found.
            stale, self.admin = self.admin, self._connect()
            stale.close()

    def describe(self, topic: str) -> dict[str, Any]:
        """The brokers' metadata for a topic. One that does not exist has no partitions."""
        while True:
            [described] = self.ask(lambda admin: admin.describe_topics([topic]))
            code, unknown = described["error_code"], UnknownTopicOrPartitionError.errno
            if code != unknown or time.monotonic() > _spread_by.get(topic, 0):
                break
            time.sleep(0.1)
        if code not in (0, unknown):
            raise for_code(code)(f"topic {topic}")
        return described

    def partitions(self, topic: str) -> list[int]:
        """A topic's partitions; none if it does not exist."""
        return sorted(each["partition_index"] for each in self.describe(topic)["partitions"])

    def id(self, topic: str) -> str:
        """What tells a topic from an earlier one of its name. Empty before Kafka 2.8."""
        if not (described := self.describe(topic))["partitions"]:
            raise _missing(topic)
        return described.get("topic_id") or ""

    def ensure(self) -> None:
        """Create what is missing, with three replicas or as many as there are brokers."""
        for topic, configuration in _configurations(self.settings).items():
            if not self.partitions(topic):
                self._create(topic, configuration)
                self.admin.wait_for_topics([topic])

    def ensure_feed(self) -> str | None:
        """Create the topic for rating changes if it is missing. Returns why not, if that fails."""
        topic = self.settings.feed_topic
        try:
            if not self.partitions(topic):
                self._create(topic, {"cleanup.policy": "compact"})
                self.admin.wait_for_topics([topic])
        except TopicAuthorizationFailedError:
            return f"these credentials have no right to the topic {topic}"
        except FairstarsError as error:
            return str(error)
        return None

    def _create(self, topic: str, configuration: dict[str, str]) -> None:
        # Metadata leaves out a broker that is down, so counting brokers would give too few.
        for replicas in range(REPLICAS, 0, -1):
            quorum = {"min.insync.replicas": "2"} if replicas == REPLICAS else {}
            options = {
                "num_partitions": self.settings.partitions,
                "replication_factor": replicas,
                "configs": configuration | quorum,
            }
            create = methodcaller("create_topics", {topic: options}, raise_errors=False)
            [result] = self.ask(create)["topics"]
            if (code := result["error_code"]) != InvalidReplicationFactorError.errno:
                break
        if code not in (0, TopicAlreadyExistsError.errno):
            why = ": ".join(filter(None, [for_code(code).__name__, result.get("error_message")]))
            raise FairstarsError(
                f"the topic {topic} does not exist, and Kafka would not create it ({why}): "
                "create it, or grant the right to"
            )
        _spread_by[topic] = time.monotonic() + _SPREAD_SECONDS

    def starts(self, topic: str) -> dict[int, int]:
        """The first offset that each partition still holds."""
        return self._offsets(topic, OffsetSpec.EARLIEST)

    def ends(self, topic: str) -> dict[int, int]:
        """The offset after each partition's last committed record."""
        return self._offsets(topic, OffsetSpec.LATEST)

    def _offsets(self, topic: str, which: OffsetSpec) -> dict[int, int]:
        def question(_: KafkaAdminClient) -> Any:
            wanted = {TopicPartition(topic, p): which for p in self.partitions(topic)}
            if not wanted:
                raise _missing(topic)
            return self.admin.list_partition_offsets(wanted, IsolationLevel.READ_COMMITTED)

        found = self.ask(question)
        return {tp.partition: at.offset for tp, at in found.items()}

    def group_offsets(self, group: str) -> dict[TopicPartition, Any]:
        return self.ask(lambda admin: admin.list_group_offsets(group))[group]

    def members(self, group: str) -> int:
        return len(self.ask(lambda admin: admin.describe_groups([group]))[group]["members"])

    def committed(self, group: str) -> dict[int, int]:
        """The offsets that a group has acknowledged in the reviews topic."""
        found, topic = self.group_offsets(group), self.settings.topic
        id = self.id(topic)
        return {
            tp.partition: at.offset
            for tp, at in found.items()
            if tp.topic == topic and is_commit_for(id, at.metadata)
        }

    def lag(self, group: str, ends: dict[int, int] | None = None) -> int:
        """Records up to `ends` (by default, all) that a group has not acknowledged."""
        ends = ends or self.ends(self.settings.topic)
        starts, committed = self.starts(self.settings.topic), self.committed(group)
        return sum(max(0, end - max(starts[p], committed.get(p, 0))) for p, end in ends.items())


@contextmanager
def open_topics(settings: Settings) -> Iterator[Topics]:
    """Connect. Within the block, Kafka's errors become Unavailable or FairstarsError."""
    with kafka_errors(settings), closing(Topics(settings)) as topics:
        yield topics


def ensure_topics(settings: Settings) -> None:
    """Create the topics that a worker cannot do without, where they are missing."""
    with open_topics(settings) as topics:
        topics.ensure()
