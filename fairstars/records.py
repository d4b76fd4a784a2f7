"""Read and write a topic's raw records with kafka-python, for commands and rare paths."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from fairstars.errors import Unavailable
from fairstars.events import MAX_EVENT_BYTES
from fairstars.kafka import CONNECT_TIMEOUT_MS, connection, kafka_errors
from fairstars.settings import Settings
from fairstars.versions import Position

_PATIENCE_SECONDS = 20
_NEARBY = 500  # Reading through this many records costs less than another fetch.


@contextmanager
def open_consumer(settings: Settings, **options: Any) -> Iterator[KafkaConsumer]:
    """Connect. Within the block, Kafka's errors become Unavailable or FairstarsError."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "allow_auto_create_topics": False,
        "auto_offset_reset": "earliest",
        "bootstrap_timeout_ms": CONNECT_TIMEOUT_MS,
        "fetch_max_wait_ms": 100,
        "max_poll_records": 2000,
        "metrics_enabled": False,
    }
    with kafka_errors(settings):
        consumer = KafkaConsumer(**(defaults | connection(settings) | options))
        try:
            yield consumer
        finally:
            consumer.close(autocommit=False, timeout_ms=2000)


def read_ranges(
    settings: Settings, topic: str, ranges: Iterable[tuple[int, int, int]]
) -> Iterator[Any]:
    """The records in each (partition, start, end), as far as the topic still holds them."""
    with open_consumer(settings) as consumer:
        for partition, start, end in ranges:
            place = TopicPartition(topic, partition)
            consumer.assign([place])
            consumer.seek(place, start)
            reached, progressed = start, time.monotonic()
            while reached < end:
                records = consumer.poll(200).get(place, ())
                yield from (record for record in records if start <= record.offset < end)
                if (position := consumer.position(place, 1000) or reached) != reached:
                    reached, progressed = position, time.monotonic()
                elif time.monotonic() - progressed > _PATIENCE_SECONDS:
                    raise Unavailable(f"Kafka at {settings.kafka} stopped sending {topic}")


def read_positions(settings: Settings, positions: Iterable[Position]) -> dict[Position, Any]:
    """Records of the reviews topic. One that has expired is left out."""
    wanted = set(positions)
    ranges: list[tuple[int, int, int]] = []
    for partition, offset in sorted(wanted):
        if ranges and ranges[-1][0] == partition and offset - ranges[-1][2] < _NEARBY:
            ranges[-1] = (partition, ranges[-1][1], offset + 1)
        else:
            ranges.append((partition, offset, offset + 1))
    records = read_ranges(settings, settings.topic, ranges) if ranges else ()
    return {at: r for r in records if (at := Position(r.partition, r.offset)) in wanted}


def write_records(
    settings: Settings, topic: str, records: Iterable[tuple[bytes | None, bytes | None, int | None]]
) -> None:
    """Write each (key, value, timestamp in ms), and return once the brokers have them all."""
    options = connection(settings) | {"acks": "all", "max_request_size": 2 * MAX_EVENT_BYTES}
    with kafka_errors(settings), closing(KafkaProducer(**options)) as producer:
        sent = [producer.send(topic, value, key, timestamp_ms=at) for key, value, at in records]
        for receipt in sent:
            receipt.get(_PATIENCE_SECONDS)
