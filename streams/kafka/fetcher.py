"""Fetch records from given offsets of the reviews topic, within a bound on memory."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import methodcaller
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from msgspec import Struct

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from streams.kafka.librdkafka import configuration, describe, is_refusal
from streams.retry import note_outage

_BATCH_RECORDS = 2000
_BATCH_BYTES = 5_000_000
_RECORDS_A_CALL = 100
# librdkafka unpacks a whole fetch at once, and repetitive text unpacks to 5,000 times its size.
# A broker sends a producer's batch whole however large it is, so this costs round trips only
# where those batches are small.
_FETCH_BYTES = 14_000

_OUT_OF_RANGE = {KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION}
# librdkafka would go on past the records.
_UNREADABLE = {KafkaError._BAD_COMPRESSION, KafkaError._BAD_MSG, KafkaError._NOT_IMPLEMENTED}

# On a name that is not UTF-8, confluent-kafka sets an error yet returns a tuple that holds NULL.
# The interpreter's fast path for `message.headers()` misses the error, and the process crashes.
_headers = methodcaller("headers")


class Consumed(Struct, gc=False):
    """A record. One with a header name that is not UTF-8 comes with no headers."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()


class Fetched(NamedTuple):
    records: dict[int, list[Consumed]]
    ends: dict[int, int]  # Partitions that were read to their end, which may lie past a marker.
    out_of_range: set[int]
    last: dict[int, Any]  # each partition's last message


class Fetcher:
    """Its calls block, and must come from one thread. It joins no group, and commits nothing."""

    def __init__(self, settings: Settings, options: Mapping[str, Any] | None = None) -> None:
        self._topic = settings.topic
        self._options = configuration(settings) | {
            "group.id": settings.group,  # The library demands one.
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
            "check.crcs": True,
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 100,
            "fetch.max.bytes": _FETCH_BYTES,
            "max.partition.fetch.bytes": _FETCH_BYTES,
            "message.max.bytes": _FETCH_BYTES,  # of requests; it may not pass fetch.max.bytes
            "receive.message.max.bytes": 2**31 - 1,  # also the most that one batch unpacks to
            "queued.max.messages.kbytes": _BATCH_BYTES // 1000,
            "fetch.queue.backoff.ms": 10,
        }
        self._options |= options or {}
        self._consumer: Any = None
        self._topic_id: str | None = None
        self._held: list[Any] = []

    def seek(self, topic_id: str, tps: list[TopicPartition]) -> None:
        """Read these partitions and no others."""
        if topic_id != self._topic_id:
            # A consumer that knew the earlier topic would take the new one's leaders for stale.
            self.close()
            self._consumer, self._topic_id = Consumer(self._options), topic_id
        elif tps and not self._consumer.assignment():
            # Else a consumer that has been idle looks for the topic's leaders only once a second.
            with suppress(KafkaException):
                self._consumer.list_topics(self._topic, 1)
        self._held = []
        self._consumer.assign(tps)
        for tp in tps:
            if tp.leader_epoch is not None:
                self._validate(tp)

    def _validate(self, tp: TopicPartition) -> None:
        """Only a seek has the broker check a leader epoch. It fails until `assign` has landed."""
        for _ in range(200):
            with suppress(KafkaException):
                return self._consumer.seek(tp)
            time.sleep(0.005)

    def fetch(self, seconds: float, most: int = _BATCH_RECORDS) -> Fetched:
        """Wait for a record, and take it with whatever else has arrived, up to a batch."""
        fetched, topic = Fetched(defaultdict(list), {}, set(), {}), self._topic
        records, last, count, size = fetched.records, fetched.last, 0, 0
        messages = self._held or self._consumer.consume(1, seconds)
        self._held = []
        while messages:
            for index, message in enumerate(messages):
                if message.error():
                    self._note(message, fetched)
                    continue
                at, key, value = message.partition(), message.key(), message.value()
                record = Consumed(topic, at, message.offset(), message.timestamp()[1], key, value)
                records[at].append(record)
                last[at] = message
                size += len(value or b"") + len(key or b"")
                try:
                    if headers := _headers(message):
                        record.headers = headers
                        size += sum([len(name) + len(text or b"") for name, text in headers])
                except (SystemError, UnicodeDecodeError):
                    pass
                if size >= _BATCH_BYTES:
                    self._held = messages[index + 1 :]
                    return fetched
            count += len(messages)
            # Each record that is taken is copied, so take only as many as are likely to fit.
            room = (_BATCH_BYTES - size) * count // (size or 1) + 1
            wanted = min(_RECORDS_A_CALL, min(most, _BATCH_RECORDS) - count, room)
            messages = self._consumer.consume(wanted, 0) if wanted else []
        return fetched

    def _note(self, message: Any, fetched: Fetched) -> None:
        error, partition = message.error(), message.partition()
        if error.code() == KafkaError._PARTITION_EOF:
            fetched.ends[partition] = message.offset()
        elif error.code() in _OUT_OF_RANGE:
            fetched.out_of_range.add(partition)
        elif error.code() in _UNREADABLE or error.fatal() or is_refusal(error):
            raise FairstarsError(f"cannot read {self._topic}: {describe(error)}")
        else:
            note_outage(f"Kafka is not sending {self._topic}: {describe(error)}")

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
