"""Read and write a topic's raw records with kafka-python, for commands and rare paths."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from kafka import KafkaConsumer, TopicPartition

import fairstars.kafka.header_names  # noqa: F401
from fairstars.errors import Unavailable
from fairstars.kafka.bulk import abandon, new_producer
from fairstars.kafka.connection import CONNECT_TIMEOUT_MS, connection, kafka_errors
from fairstars.kafka.copies import Copies, original, read_copies
from fairstars.settings import Settings
from fairstars.versions import Position

_PATIENCE_SECONDS = 20
_NEARBY = 500  # Reading through this many records costs less than another fetch.
_RECORDS_A_POLL = 16  # Each may have 2 MiB, however little of the fetch it took.
_UNANSWERED_BYTES = 16_000_000
# For a client that lives for a moment. A new one waits out the backoff before it asks for a
# topic's metadata, and closing waits for the last fetch.
_BRIEF = {"retry_backoff_ms": 10, "fetch_max_wait_ms": 10}


class Outgoing(NamedTuple):
    """A record to write. By default it is stamped with the time, and placed by its key."""

    key: bytes | None
    value: bytes | None
    timestamp: int | None = None
    headers: Sequence[tuple[str, bytes]] = ()
    partition: int | None = None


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
    settings: Settings, topic: str, ranges: Iterable[tuple[int, int, int]], **options: Any
) -> Iterator[Any]:
    """The records in each (partition, start, end), as far as the topic still holds them."""
    if ranges := [(partition, start, end) for partition, start, end in ranges if start < end]:
        with open_consumer(settings, **_BRIEF | options) as consumer:
            for partition, start, end in ranges:
                yield from _read(consumer, TopicPartition(topic, partition), start, end)


def _read(consumer: KafkaConsumer, tp: TopicPartition, start: int, end: int) -> Iterator[Any]:
    consumer.assign([tp])
    consumer.seek(tp, start)
    reached, progressed, most = start, time.monotonic(), 1
    while reached < end:
        # Parsing is the cost, and some callers stop after a few records.
        records, most = consumer.poll(200, most).get(tp, ()), min(8 * most, _RECORDS_A_POLL)
        yield from (record for record in records if start <= record.offset < end)
        if (position := consumer.position(tp, 1000) or reached) != reached:
            reached, progressed = position, time.monotonic()
        elif time.monotonic() - progressed > _PATIENCE_SECONDS:
            raise Unavailable(
                f"Kafka at {','.join(consumer.config['bootstrap_servers'])} stopped sending "
                f"{tp.topic}, or a producer's open transaction holds it up"
            )


def read_positions(settings: Settings, positions: Iterable[Position]) -> dict[Position, Any]:
    """Records of the reviews topic, wherever a purge has put them. Expired ones are left out."""
    wanted, found = defaultdict[int, set[int]](set), dict[Position, Any]()
    for partition, offset in positions:
        wanted[partition].add(offset)
    if not wanted:
        return found
    with open_consumer(settings, **_BRIEF) as consumer:
        tps = [TopicPartition(settings.topic, partition) for partition in wanted]
        starts, ends = consumer.beginning_offsets(tps), consumer.end_offsets(tps)
        for tp in tps:
            offsets, start, end = wanted[tp.partition], starts[tp], ends[tp]
            records = [
                record
                for first, last in _runs(at for at in offsets if start <= at < end)
                for record in _read(consumer, tp, first, last + 1)
                if record.offset in offsets
            ]
            records += _copies(consumer, tp, start, end, {at for at in offsets if at < start})
            found |= {Position(record.partition, record.offset): record for record in records}
    return found


def _runs(offsets: Iterable[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for offset in sorted(offsets):
        near = runs and offset - runs[-1][1] < _NEARBY
        runs.append((runs.pop()[0] if near else offset, offset))
    return runs


def _copies(
    consumer: KafkaConsumer, tp: TopicPartition, start: int, end: int, offsets: set[int]
) -> Iterator[Any]:
    if not (offsets and (copies := _opening(consumer, tp, start, end))):
        return
    at = start
    for first, last in _runs(offset for offset in offsets if offset >= copies.kept_from):
        for record in _read(consumer, tp, max(at, start + copies.before(first)), end):
            if (copied := original(record)) is not record:
                if copied.offset in offsets:
                    yield copied
                if copied.offset >= last:
                    at = record.offset
                    break


def _opening(consumer: KafkaConsumer, tp: TopicPartition, start: int, end: int) -> Copies | None:
    first = next(_read(consumer, tp, start, min(start + 1, end)), None)
    return first and read_copies(first.value)


def kept_from(settings: Settings, starts: Mapping[int, int]) -> dict[int, int]:
    """The offset from which each partition of the reviews topic has lost no record.

    That is its start, unless a purge moved the start, and then what was before it follows it.
    """
    kept = dict(starts)
    if any(starts.values()):
        with open_consumer(settings, isolation_level="read_uncommitted", **_BRIEF) as consumer:
            tps = [TopicPartition(settings.topic, p) for p, start in starts.items() if start]
            for tp, end in consumer.end_offsets(tps).items():
                if copies := _opening(consumer, tp, starts[tp.partition], end):
                    kept[tp.partition] = copies.kept_from
    return kept


def high_watermarks(settings: Settings, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """The end of each partition, counting what is in or behind an open transaction."""
    with open_consumer(settings, isolation_level="read_uncommitted", **_BRIEF) as consumer:
        ends = consumer.end_offsets([TopicPartition(topic, partition) for partition in partitions])
    return {tp.partition: end for tp, end in ends.items()}


def write_records(
    settings: Settings, topic: str, records: Iterable[tuple[Any, ...]], **options: Any
) -> int:
    """Write each `Outgoing`, and return the last one's offset once the brokers have them all."""
    unanswered, size, offset = deque[tuple[Any, int]](), 0, -1
    with kafka_errors(settings), ExitStack() as stack:
        producer = new_producer(settings, retry_backoff_ms=_BRIEF["retry_backoff_ms"], **options)
        stack.callback(abandon, producer)
        for fields in records:
            key, value, at, headers, partition = Outgoing(*fields)
            receipt = producer.send(topic, value, key, list(headers), partition, at)
            unanswered.append((receipt, len(value or b"") + 1000))
            size += unanswered[-1][1]
            while size > _UNANSWERED_BYTES:
                receipt, answered = unanswered.popleft()
                receipt.get(_PATIENCE_SECONDS)
                size -= answered
        for receipt, _ in unanswered:
            offset = receipt.get(_PATIENCE_SECONDS).offset
    return offset
