"""The publisher, on real Kafka."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.partitioner.default import murmur2

from fairstars.errors import FairstarsError, InvalidEvent, Unavailable
from fairstars.events import Deletion, Review, decode_event
from fairstars.kafka import bulk, topics
from fairstars.kafka.connection import connection
from fairstars.kafka.publishing import Publisher


@pytest.fixture
def publisher(settings):
    with closing(Publisher(settings)) as publisher:
        yield publisher


def records(settings):
    with closing(KafkaConsumer(**connection(settings), auto_offset_reset="earliest")) as consumer:
        partitions = [TopicPartition(settings.topic, n) for n in range(settings.partitions)]
        consumer.assign(partitions)
        total = sum(consumer.end_offsets(partitions).values())
        return [next(consumer) for _ in range(total)]


def reviews(count, prefix="é"):
    return [Review(f"{prefix}{n}", "b", 4, text="Works well. " * 60) for n in range(count)]


def limit_messages(settings, size):
    with topics.open_topics(settings) as found:
        configs = {"max.message.bytes": str(size)}
        options = {"num_partitions": settings.partitions, "configs": configs}
        found.admin.create_topics({settings.topic: options})
        found.admin.wait_for_topics([settings.topic])


def test_publish_returns_where_the_record_is(settings, publisher):
    event = {"review_id": 7, "business_id": "b", "stars": 4}
    began = int(time.time() * 1000)
    place = publisher.publish(event | {"created_at": datetime(2024, 1, 1, tzinfo=UTC)})
    [record] = records(settings)
    assert place == (record.partition, record.offset, record.timestamp)
    assert began <= place.timestamp <= time.time() * 1000
    assert record.key == b"7"
    assert decode_event(record.value) == Review("7", "b", 4, created_at=1704067200)


def test_bulk_records_arrive_once_and_in_order_where_java_would_put_them(settings, publisher):
    events = [*reviews(6000), Deletion("é0")]
    began = int(time.time() * 1000)
    assert publisher.publish_many(iter(events), backfill=True) == len(events)
    assert not events[0].backfill
    arrived = sorted(records(settings), key=lambda record: (record.partition, record.offset))
    assert all(decode_event(r.value).backfill and r.timestamp >= began for r in arrived)
    keys = [event.review_id.encode() for event in events]
    expected = [((murmur2(key) & 0x7FFFFFFF) % settings.partitions, key) for key in keys]
    assert [(r.partition, r.key) for r in arrived] == sorted(expected, key=lambda at: at[0])


def test_threads_can_share_a_publisher(settings, publisher):
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(publisher.publish_many, reviews(1000, name)) for name in "ab"]
        calls += [pool.submit(publisher.publish, review) for review in reviews(50)]
    assert all(call.result() for call in calls)
    keys = [record.key for record in records(settings)]
    assert len(keys) == len(set(keys)) == 2050


@pytest.mark.parametrize(
    "event",
    [Review("r", "b", 9), {"review_id": "r"}, Review("r", "b", 4, text="\ud83d"), object()],
)
def test_an_invalid_event_is_refused_before_connecting(event):
    with pytest.raises(InvalidEvent):
        Publisher(None).publish(event)


def test_the_events_before_an_invalid_one_are_delivered(settings, publisher):
    with pytest.raises(InvalidEvent, match=r"event 501: .*stars.*500 before it"):
        publisher.publish_many([*reviews(500), Review("r", "b", 9), *reviews(5)])
    assert len(records(settings)) == 500


def test_batches_that_the_topic_finds_too_large_are_split(settings, publisher):
    limit_messages(settings, 20_000)
    assert publisher.publish_many(reviews(1000)) == 1000
    keys = [record.key for record in records(settings)]
    assert len(keys) == len(set(keys)) == 1000


def test_one_refused_record_fails_the_call_and_the_publisher_lives_on(settings, publisher):
    limit_messages(settings, 20_000)
    with pytest.raises(FairstarsError, match=r"max\.message\.bytes"):
        publisher.publish_many([*reviews(20), Review("r", "b", 4, text="x" * 30_000)])
    assert publisher.publish_many(reviews(20)) == 20


def test_an_unreachable_broker_is_named(settings, monkeypatch):
    monkeypatch.setattr(topics, "CONNECT_TIMEOUT_MS", 200)
    monkeypatch.setattr(bulk, "CONNECT_TIMEOUT_MS", 200)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unused.getsockname())
        with pytest.raises(Unavailable, match=address):
            Publisher(replace(settings, kafka=address)).publish_many(reviews(1))
