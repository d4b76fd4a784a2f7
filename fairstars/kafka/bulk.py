"""Append records straight to kafka-python's batches.

`KafkaProducer.send` spends most of its time on a future, a partition look-up and log calls for
each record. This keeps one receipt for each batch instead, and leaves ordering, retries and
idempotence to the producer's own thread. Every private hook of that producer is in this file.
"""

import threading
from collections import deque
from contextlib import suppress
from typing import Any, Self

from kafka import KafkaProducer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from fairstars.kafka.connection import CONNECT_TIMEOUT_MS, connection, partition_of
from fairstars.settings import Settings

BATCH_BYTES = 256 * 1024
# Event Hubs refuses a request of over 1,046,528 bytes. The rest is for the request's own fields.
_REQUEST_BYTES = 1_000_000
_QUEUED_BATCHES = 32
_LINGER_SECONDS = 0.1


class _Receipt:
    """Stands in for the futures of all the records of one batch."""

    def __init__(self, batch: ProducerBatch) -> None:
        self.records = 0
        self._error: Exception | None = None
        self._done = threading.Event()
        batch.produce_future.add_callback(self._settle, True)

    def rebind(self, future: Any, _index: int) -> None:
        """kafka-python calls this for each record when it splits a batch that was too large."""
        future.add_callback(self._settle, False)

    def _settle(self, whole_batch: bool, result: tuple[int, int, Any]) -> None:
        _offset, _timestamp, error_of_record = result
        if error_of_record is not None:
            self._error = error_of_record(0)
        self.records -= 1
        if whole_batch or self._error is not None or self.records == 0:
            self._done.set()

    def wait(self, seconds: float) -> None:
        if not self._done.wait(seconds):
            raise KafkaTimeoutError(f"no answer in {seconds} s")
        if self._error is not None:
            raise self._error


class _Partition:
    """The batch that one partition is filling. The producer may take it at any moment."""

    def __init__(self, producer: KafkaProducer, partition: TopicPartition) -> None:
        self._producer = producer
        self._partition = partition
        self._lock = producer._accumulator._tp_lock(partition)
        self._filling: tuple[ProducerBatch, _Receipt] | None = None

    def append(self, key: bytes, value: bytes) -> _Receipt | None:
        """Add a record, stamped with the time. Returns a receipt if it began a new batch."""
        with self._lock:
            if self._filling is not None and self._add(*self._filling, key, value):
                return None
            records = MemoryRecordsBuilder(magic=2, compression_type=0, batch_size=BATCH_BYTES)
            batch = ProducerBatch(self._partition, records)
            # The producer lingers from this time on. Its own setting would slow single events,
            # and with no linger it spends its time on batches of a few dozen records.
            batch.last_attempt += _LINGER_SECONDS
            receipt = _Receipt(batch)
            self._add(batch, receipt, key, value)
            self._filling = batch, receipt
            self._producer._accumulator._batches[self._partition].append(batch)
            self._producer._accumulator._incomplete.add(batch)
        self._producer._sender.wakeup()
        return receipt

    def hurry(self) -> None:
        """Stop waiting for more records."""
        if self._filling is not None:
            self._filling[0].last_attempt -= _LINGER_SECONDS
            self._producer._sender.wakeup()

    @staticmethod
    def _add(batch: ProducerBatch, receipt: _Receipt, key: bytes, value: bytes) -> bool:
        if batch.records.append(None, key, value) is None:
            return False
        batch._record_futures.append(receipt)
        receipt.records += 1
        return True


class BulkSender:
    """Sends keyed records to one topic. Leaving its `with` block waits for all of them.

    Raises KafkaError if a record is refused, or if a batch waits for `patience` seconds.
    """

    def __init__(self, producer: KafkaProducer, topic: str, patience: float) -> None:
        count = len(producer.partitions_for(topic))
        self._partitions = [_Partition(producer, TopicPartition(topic, n)) for n in range(count)]
        self._patience = patience
        self._receipts: deque[_Receipt] = deque()

    def send(self, key: bytes, value: bytes) -> None:
        """Queue a record where Kafka's Java client would. Blocks while the queue is full."""
        partitions = self._partitions
        partition = partitions[partition_of(key, len(partitions))]
        if receipt := partition.append(key, value):
            self._receipts.append(receipt)
            self._wait_until(_QUEUED_BATCHES + 2 * len(partitions))

    def _wait_until(self, unanswered: int) -> None:
        while len(self._receipts) > unanswered:
            self._receipts.popleft().wait(self._patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        # After Kafka's own failure or Ctrl-C, waiting would only delay the news.
        if error is None or (isinstance(error, Exception) and not isinstance(error, KafkaError)):
            for partition in self._partitions:
                partition.hurry()
            self._wait_until(0)


def new_producer(settings: Settings, **options: Any) -> KafkaProducer:
    """A producer whose requests are small, unless one record alone is larger."""
    tuning = {
        "acks": "all",
        "batch_size": BATCH_BYTES,
        "max_request_size": 1 << 30,  # Leaves the size of a record to its topic.
        "bootstrap_timeout_ms": CONNECT_TIMEOUT_MS,
        "reconnect_backoff_max_ms": 1000,
        "metrics_enabled": False,
    }
    producer = KafkaProducer(**(tuning | connection(settings) | options))
    # The one public setting limits both a record and a request.
    producer._sender.config["max_request_size"] = _REQUEST_BYTES
    return producer


def abandon(producer: KafkaProducer) -> None:
    """Close a producer without its usual wait for records that cannot be delivered."""
    producer._sender.force_close()
    with suppress(KafkaTimeoutError):
        producer.close(timeout=1)
