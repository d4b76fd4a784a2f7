"""Publish review events to Kafka, one at a time or in bulk."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaProducer
from kafka.errors import (
    IllegalStateError,
    KafkaConnectionError,
    KafkaError,
    MessageSizeTooLargeError,
)

from fairstars.errors import FairstarsError, InvalidEvent
from fairstars.events import (
    MAX_EVENT_BYTES,
    OWN_FORM,
    TOO_DEEP,
    Deletion,
    Review,
    VoteCount,
    decode_event,
    encode_event,
)
from fairstars.kafka.bulk import BulkSender, abandon, new_producer
from fairstars.kafka.connection import kafka_errors
from fairstars.kafka.topics import open_topics
from fairstars.moderation import Decision, decision_record
from fairstars.settings import Settings

Event = Review | Deletion | VoteCount | Mapping[str, Any]

_PATIENCE_SECONDS = 10
_ENCODABLE = (Review, Deletion, VoteCount, dict)
_encode = msgspec.json.Encoder(decimal_format="number").encode


class Published(NamedTuple):
    """Where the broker put an event. The timestamp is in epoch milliseconds."""

    partition: int
    offset: int
    timestamp: int


class Publisher:
    """Checks events and writes them to the reviews topic, keyed by review id.

    It connects on first use, and again after a failure. Threads may share one. An event whose
    call raised Unavailable may or may not have arrived; publishing it again is harmless.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer: KafkaProducer | None = None
        self._lock = threading.Lock()

    def publish(self, event: Event) -> Published:
        """Return once the brokers have the event. Raises InvalidEvent or Unavailable."""
        return self._send(*_record(event, backfill=False))

    def decide(self, decision: Decision) -> Published:
        """All decisions share a partition, so that those of one millisecond keep their order."""
        return self._send(*decision_record(decision), partition=0)

    def _send(self, key: bytes, value: bytes, partition: int | None = None) -> Published:
        with self._connected() as producer:
            receipt = producer.send(self._settings.topic, value, key, partition=partition)
            sent = receipt.get(_PATIENCE_SECONDS)
        return Published(sent.partition, sent.offset, sent.timestamp)

    def publish_many(self, events: Iterable[Event], *, backfill: bool = False) -> int:
        """Stream events in bounded memory, and return their count once the brokers have them all.

        `backfill` marks them as history, which loses every tie with a live event. If an event
        is invalid or `events` itself raises, the events before that one are still delivered.
        """
        count = 0
        with (
            self._connected() as producer,
            BulkSender(producer, self._settings.topic, _PATIENCE_SECONDS) as sender,
        ):
            for event in events:
                try:
                    key, value = _record(event, backfill)
                except InvalidEvent as error:
                    raise InvalidEvent(
                        f"event {count + 1:,}: {error}; the {count:,} before it were published"
                    ) from None
                sender.send(key, value)
                count += 1
        return count

    def close(self) -> None:
        """Disconnect. Nothing needs flushing, as every call waits for its own events."""
        self._drop(self._producer)

    def _drop(self, producer: KafkaProducer | None) -> None:
        with self._lock:
            if producer is None or producer is not self._producer:
                return
            self._producer = None
        abandon(producer)

    @contextmanager
    def _connected(self) -> Iterator[KafkaProducer]:
        with kafka_errors(self._settings):
            with self._lock:
                producer = self._producer = self._producer or _connect(self._settings)
            try:
                yield producer
            except KafkaError as error:
                # After one refusal, an idempotent producer fails every later record too.
                self._drop(producer)
                if isinstance(error, IllegalStateError):
                    raise KafkaConnectionError("another thread's failure closed it") from None
                if isinstance(error, MessageSizeTooLargeError):
                    raise FairstarsError(
                        f"an event is larger than the topic {self._settings.topic} allows: "
                        "shorten it, or raise the topic's max.message.bytes"
                    ) from None
                raise


def _connect(settings: Settings) -> KafkaProducer:
    # Left to the broker, a new topic would forget reviews after a week. Where it exists, the
    # other topics are left alone, as a publisher may have no rights to them.
    with open_topics(settings) as topics:
        if not topics.partitions(settings.topic):
            topics.ensure()
    return new_producer(settings, max_block_ms=_PATIENCE_SECONDS * 1000)


def _record(event: Event, backfill: bool) -> tuple[bytes, bytes]:
    """An event's key and value, checked by the code that the worker reads them with."""
    if not isinstance(event, _ENCODABLE) and isinstance(event, Mapping):
        event = dict(event)
    try:
        checked = decode_event(value := _encode(event))
    except RecursionError:
        raise InvalidEvent(TOO_DEEP) from None
    except (TypeError, UnicodeEncodeError) as error:
        raise InvalidEvent(f"the event cannot be written as JSON: {error}") from None
    checked.backfill |= backfill
    value = OWN_FORM + value[1:] if checked == event else encode_event(checked)
    if len(value) > MAX_EVENT_BYTES:
        decode_event(value)  # It has grown past the limit; this raises with the reason.
    id = checked.review_id
    return votes_key(id) if isinstance(checked, VoteCount) else id.encode(), value


def votes_key(review_id: str) -> bytes:
    """On a compacted topic, votes under the review's own key would displace the review."""
    return f"fairstars:votes:{review_id}".encode()
