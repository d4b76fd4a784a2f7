"""Read through a stretch of one partition of the reviews topic, at a worker's speed."""

import time
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import TopicPartition

from fairstars.errors import Unavailable
from fairstars.settings import Settings
from streams.kafka.fetcher import Consumed, Fetcher

_PATIENCE_SECONDS = 15
_OPTIONS = {"isolation.level": "read_uncommitted", "auto.offset.reset": "earliest"}


def scan(settings: Settings, partition: int, start: int, end: int) -> Iterator[Consumed]:
    """What the topic still holds, in open transactions too. Raises Unavailable."""
    if start >= end:
        return
    with closing(Fetcher(settings, _OPTIONS)) as fetcher:
        fetcher.seek("", [TopicPartition(settings.topic, partition, start)])
        moved_at = time.monotonic()
        while True:
            fetched = fetcher.fetch(0.1)
            records = fetched.records.get(partition, [])
            yield from (record for record in records if record.offset < end)
            if max(fetched.ends.get(partition, 0), records[-1].offset + 1 if records else 0) >= end:
                return
            if records:
                moved_at = time.monotonic()
            elif time.monotonic() > moved_at + _PATIENCE_SECONDS:
                raise Unavailable(f"Kafka at {settings.kafka} stopped sending {settings.topic}")
