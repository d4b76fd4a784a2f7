"""Create the topics, and find how far they and their consumer groups have come."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import msgspec
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    InvalidReplicationFactorError,
    NotCoordinatorError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.protocol.consumer import IsolationLevel

from fairstars.errors import FairstarsError
from fairstars.events import MAX_EVENT_BYTES
from fairstars.kafka import CONNECT_TIMEOUT_MS, connection, kafka_errors
from fairstars.settings import Settings

REPLICAS = 3
_DAY_MS = 86_400_000
_NO_COORDINATOR = CoordinatorLoadInProgressError, CoordinatorNotAvailableError, NotCoordinatorError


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


def is_commit_for(topic_id: str, metadata: str | None) -> bool:
    """False for a commit that a worker made in an earlier topic of the same name."""
    try:
        return msgspec.json.decode(metadata or "", type=_Commit).topic_id == topic_id
    except msgspec.DecodeError:  # made by Kafka's own tools, or by the first release
        return True


class Topics:
    """An administrative connection to Kafka."""

    def __init__(self, settings: Settings, admin: KafkaAdminClient) -> None:
        self.settings = settings
        self.admin = admin

    def describe(self, topic: str) -> dict[str, Any]:
        """The brokers' metadata for a topic. One that does not exist has no partitions."""
        [described] = self.admin.describe_topics([topic])
        if (code := described["error_code"]) not in (0, UnknownTopicOrPartitionError.errno):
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

    def _create(self, topic: str, configuration: dict[str, str]) -> None:
        # Metadata leaves out a broker that is down, so counting brokers would give too few.
        for replicas in range(REPLICAS, 0, -1):
            quorum = {"min.insync.replicas": "2"} if replicas == REPLICAS else {}
            options = {
                "num_partitions": self.settings.partitions,
                "replication_factor": replicas,
                "configs": configuration | quorum,
            }
            [result] = self.admin.create_topics({topic: options}, raise_errors=False)["topics"]
            if (code := result["error_code"]) != InvalidReplicationFactorError.errno:
                break
        if code not in (0, TopicAlreadyExistsError.errno):
            why = ": ".join(filter(None, [for_code(code).__name__, result.get("error_message")]))
            raise FairstarsError(
                f"the topic {topic} does not exist, and Kafka would not create it ({why}): "
                "create it, or grant the right to"
            )

    def starts(self, topic: str) -> dict[int, int]:
        """The first offset that each partition still holds."""
        return self._offsets(topic, OffsetSpec.EARLIEST)

    def ends(self, topic: str) -> dict[int, int]:
        """The offset after each partition's last committed record."""
        return self._offsets(topic, OffsetSpec.LATEST)

    def _offsets(self, topic: str, which: OffsetSpec) -> dict[int, int]:
        wanted = {TopicPartition(topic, partition): which for partition in self.partitions(topic)}
        if not wanted:
            raise _missing(topic)
        found = self.admin.list_partition_offsets(wanted, IsolationLevel.READ_COMMITTED)
        return {place.partition: at.offset for place, at in found.items()}

    def group_offsets(self, group: str) -> dict[TopicPartition, Any]:
        """A group has no coordinator for a moment after a broker starts or dies, so this waits."""
        deadline = time.monotonic() + CONNECT_TIMEOUT_MS / 1000
        while True:
            try:
                return self.admin.list_group_offsets(group)[group]
            except _NO_COORDINATOR:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def committed(self, group: str) -> dict[int, int]:
        """The offsets that a group has acknowledged in the reviews topic."""
        found, topic = self.group_offsets(group), self.settings.topic
        id = self.id(topic)
        return {
            place.partition: at.offset
            for place, at in found.items()
            if place.topic == topic and is_commit_for(id, at.metadata)
        }

    def lag(self, group: str, ends: dict[int, int] | None = None) -> int:
        """Records up to `ends` (by default, all) that a group has not acknowledged."""
        ends = ends or self.ends(self.settings.topic)
        starts, committed = self.starts(self.settings.topic), self.committed(group)
        return sum(max(0, end - max(starts[p], committed.get(p, 0))) for p, end in ends.items())


@contextmanager
def open_topics(settings: Settings) -> Iterator[Topics]:
    """Connect. Within the block, Kafka's errors become Unavailable or FairstarsError."""
    with (
        kafka_errors(settings),
        closing(
            KafkaAdminClient(**connection(settings), bootstrap_timeout_ms=CONNECT_TIMEOUT_MS)
        ) as admin,
    ):
        yield Topics(settings, admin)


def ensure_topics(settings: Settings) -> None:
    """Create the three topics where they are missing."""
    with open_topics(settings) as topics:
        topics.ensure()
