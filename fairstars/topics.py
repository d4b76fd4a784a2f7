"""Create the topics, and find how far they and their consumer groups have come."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.protocol.consumer import IsolationLevel

from fairstars.errors import FairstarsError
from fairstars.events import MAX_EVENT_BYTES
from fairstars.kafka import CONNECT_TIMEOUT_MS, connection, kafka_errors
from fairstars.settings import Settings

_DAY_MS = 86_400_000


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


class Topics:
    """An administrative connection to Kafka."""

    def __init__(self, settings: Settings, admin: KafkaAdminClient) -> None:
        self.settings = settings
        self.admin = admin

    def partitions(self, topic: str) -> list[int]:
        """A topic's partitions; none if it does not exist."""
        [described] = self.admin.describe_topics([topic])
        if (code := described["error_code"]) not in (0, UnknownTopicOrPartitionError.errno):
            raise for_code(code)(f"topic {topic}")
        return sorted(partition["partition_index"] for partition in described["partitions"])

    def ensure(self) -> None:
        """Create what is missing, with the broker's default replication."""
        for topic, configuration in _configurations(self.settings).items():
            if self.partitions(topic):
                continue
            options = {"num_partitions": self.settings.partitions, "configs": configuration}
            result = self.admin.create_topics({topic: options}, raise_errors=False)
            code = result["topics"][0]["error_code"]
            if code not in (0, TopicAlreadyExistsError.errno):
                raise FairstarsError(
                    f"the topic {topic} does not exist, and Kafka would not create it "
                    f"({for_code(code).__name__}): create it, or grant the right to"
                )
            self.admin.wait_for_topics([topic])

    def starts(self, topic: str) -> dict[int, int]:
        """The first offset that each partition still holds."""
        return self._offsets(topic, OffsetSpec.EARLIEST)

    def ends(self, topic: str) -> dict[int, int]:
        """The offset after each partition's last committed record."""
        return self._offsets(topic, OffsetSpec.LATEST)

    def _offsets(self, topic: str, which: OffsetSpec) -> dict[int, int]:
        wanted = {TopicPartition(topic, partition): which for partition in self.partitions(topic)}
        if not wanted:
            raise FairstarsError(f"the topic {topic} does not exist: a worker creates it")
        found = self.admin.list_partition_offsets(wanted, IsolationLevel.READ_COMMITTED)
        return {place.partition: at.offset for place, at in found.items()}

    def group_offsets(self, group: str) -> dict[TopicPartition, Any]:
        """A new or restarted broker has no coordinator for a moment, so this waits for one."""
        deadline = time.monotonic() + CONNECT_TIMEOUT_MS / 1000
        while True:
            try:
                return self.admin.list_group_offsets(group)[group]
            except (CoordinatorLoadInProgressError, CoordinatorNotAvailableError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def committed(self, group: str) -> dict[int, int]:
        """The offsets that a group has acknowledged in the reviews topic."""
        found, topic = self.group_offsets(group), self.settings.topic
        return {place.partition: at.offset for place, at in found.items() if place.topic == topic}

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
