"""The client and the operator's commands, on topics and with handlers that are awkward."""

import json
import time
import tracemalloc
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice

import msgspec
import pytest
from kafka.protocol.producer import ProduceRequest

from fairstars import Client, Deletion, Review
from fairstars.events import DeadLetter, decode_event
from fairstars.kafka.raw_io import (
    Outgoing,
    open_consumer,
    read_positions,
    read_ranges,
    write_records,
)
from fairstars.kafka.topics import ensure_topics, open_topics
from fairstars.versions import Position, version_of
from fairstars_app.web.sampling import Sampler
from streams.operations.erase import erase
from streams.operations.resend import DeadTopic
from tests.backlog import publish_large
from tests.rigs.reviews import records_of, reviews
from tests.rigs.store import scored

REVIEW = msgspec.json.encode(Review("r", "b", 4, "u", "Very good."))


class NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe"


def write_scored(settings, ids, **fields):
    values = [(id.encode(), msgspec.json.encode(scored(id, "b", 4).score)) for id in ids]
    write_records(settings, settings.scored_topic, [Outgoing(*each, **fields) for each in values])


def write_letter(settings, record, **fields):
    place = record.topic, record.partition, record.offset, record.timestamp
    letter = DeadLetter("refused", *place, record.key, record.value, len(record.value), False)
    value = msgspec.json.encode(letter)
    write_records(settings, settings.dead_topic, [Outgoing(letter.name.encode(), value, **fields)])


def test_a_header_name_that_is_not_utf8_stops_no_reader(settings):
    ensure_topics(settings)
    odd = {"headers": [(NotUtf8(), b"value")], "partition": 0}
    write_records(settings, settings.topic, [Outgoing(b"r", REVIEW, **odd)] * 2)
    write_scored(settings, ["first", "second"], **odd)
    [record] = read_positions(settings, [Position(0, 1)]).values()
    assert (record.value, record.headers) == (REVIEW, [("\ufffd\ufffd", b"value")])
    write_letter(settings, record, **odd)

    assert [letter.value for letter in DeadTopic(settings).letters()] == [REVIEW]
    with Client(settings) as client, closing(client.scored(from_start=True)) as events:
        assert [event.review_id for event in islice(events, 2)] == ["first", "second"]
    with open_topics(settings) as topics, open_consumer(settings) as consumer:
        assert len(Sampler(topics, consumer).look().reviews) == 2
    assert erase(settings, "u") == 1


def test_a_retry_revives_nothing_where_the_broker_stamps_the_time(settings):
    options = {"num_partitions": 1, "configs": {"message.timestamp.type": "LogAppendTime"}}
    with open_topics(settings) as topics:
        topics.admin.create_topics({settings.topic: options})
        topics.admin.wait_for_topics([settings.topic])
        topics.ensure()
    write_records(settings, settings.topic, [(b"r", REVIEW), (b"r", None)])
    for refused in (0, 2):  # The retried event is refused in its turn.
        write_letter(settings, records_of(settings, settings.topic)[refused])
        assert DeadTopic(settings).retry() == (1, 0)
    events = [(decode_event(r.value, r.key), r) for r in records_of(settings, settings.topic)]
    assert len(events) == 4
    assert max(events, key=lambda each: version_of(*each))[0] == Deletion("r")


@pytest.mark.parametrize(("events", "pause"), [(30, 0.1), (2, 3)])
def test_a_slow_handler_gets_each_event_once(settings, monkeypatch, events, pause):
    """Kafka's five minutes between polls are cut to two seconds."""
    monkeypatch.setattr("fairstars.kafka.consuming._TURN_SECONDS", 0.3)

    @contextmanager
    def impatient(settings, **options):
        limits = {"session_timeout_ms": 1500, "heartbeat_interval_ms": 200}
        with open_consumer(settings, **options | limits, max_poll_interval_ms=2000) as consumer:
            yield consumer

    monkeypatch.setattr("fairstars.kafka.consuming.open_consumer", impatient)
    settings, ids, seen = replace(settings, partitions=1), list(map(str, range(events))), []
    ensure_topics(settings)
    write_scored(settings, [*ids, "last"])
    with Client(settings) as client:
        with closing(client.scored(from_start=True, group=settings.group, timeout=30)) as feed:
            for event in islice(feed, events):
                seen.append(event.review_id)
                time.sleep(pause if pause < 1 or len(seen) == 1 else 0)
            write_scored(settings, ["later"])
            seen += [event.review_id for event in islice(feed, 2)]
        assert seen == [*ids, "last", "later"]
    with open_topics(settings) as topics:
        assert [at.offset for at in topics.group_offsets(settings.group).values()] == [events + 1]


def test_a_group_whose_offsets_are_gone_skips_no_backlog(settings):
    ensure_topics(settings)
    write_scored(settings, ["waiting"])
    with (
        Client(settings) as client,
        closing(client.scored(group=settings.group, timeout=15)) as feed,
    ):
        assert next(feed).review_id == "waiting"


def test_produce_requests_fit_event_hubs(settings, monkeypatch):
    sizes, encode = [], ProduceRequest.encode

    def measured(*arguments, **options):
        sizes.append(len(encoded := encode(*arguments, **options)))
        return encoded

    monkeypatch.setattr(ProduceRequest, "encode", measured)
    with Client(replace(settings, partitions=12)) as client:
        client.publish_many(r | {"text": "x" * 60_000} for r in reviews(400))
        assert 500_000 < max(sizes) <= 1_046_528
        client.publish(json.loads(REVIEW) | {"text": "x" * 2_000_000})
    assert max(sizes) > 2_000_000


def test_large_records_that_follow_small_ones_are_not_all_held_at_once(settings):
    ensure_topics(settings)
    write_records(settings, settings.topic, [Outgoing(None, REVIEW, partition=0)] * 600)
    publish_large(settings, 80)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_ranges(settings, settings.topic, [(0, 0, 680)])) == 680
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()
