"""Topics that are made anew, expire records or gain partitions."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import pytest
from kafka import TopicPartition
from kafka.errors import NotCoordinatorError
from redis import Redis

from fairstars import Client
from fairstars.errors import FairstarsError
from fairstars.kafka.copies import Copies
from fairstars.kafka.raw_io import write_records
from fairstars.kafka.topic_state import Ledger
from fairstars.kafka.topics import ensure_topics, open_topics
from fairstars.ratings import RatingSettings
from fairstars.store.database import Database
from fairstars_app.status import checks
from streams.operations.rescore import begin, finish
from tests.rigs.reviews import assert_exact, produce, records_of, reviews, starter
from tests.rigs.worker import Worker, eventually, fairstars


@pytest.fixture
def settings(settings, own_redis):
    return replace(settings, redis_url=own_redis.url)


def flush(settings):
    Redis.from_url(settings.redis_url).flushall()


def gaps(settings):
    [found] = [each for each in checks(settings) if each.name == "gaps"]
    return found


def make_anew(settings, events):
    with open_topics(settings) as topics:
        topics.admin.delete_topics([settings.topic])
        eventually(lambda: not topics.partitions(settings.topic))
    produce(settings, events)


def test_a_topic_made_anew_is_read_from_its_start_however_far_it_has_grown(settings):
    first, second, third = reviews(60), reviews(300, first=100), reviews(900, first=1000)
    produce(settings, first)
    with Worker(settings) as worker:
        assert_exact(settings, first)
        worker.freeze()
        make_anew(settings, second)
        worker.wake()
        assert_exact(settings, first + second)
        assert worker.stop() == 0
    make_anew(settings, third)
    with Worker(settings) as worker:
        assert_exact(settings, first + second + third)
        assert gaps(settings).level == "warning"
        assert worker.stop() == 0

    flush(settings)
    found = gaps(settings)
    assert (found.level, "lost the events of an earlier topic" in found.detail) == ("problem", True)


def test_a_topic_that_is_deleted_with_records_unread_fails_status(settings):
    with Worker(settings, module="tests.rigs.deaf") as worker:
        worker.ready()
        write_records(settings, settings.topic, [(b"r", b"{}", None)] * 7)
        eventually(lambda: json.loads(worker.get("/health")[1]).get("lag") == 7)
        make_anew(settings, [])
        worker.wait_for("the topic was made anew; reading it from its start")
        found = gaps(settings)
    assert (found.level, "offsets 0 to 6" in found.detail) == ("problem", True)


def test_records_that_expired_before_a_replay_fail_status_until_they_are_accepted(settings):
    produce(settings, events := reviews(90))
    expired = [json.loads(r.value) for r in records_of(settings, settings.topic) if r.offset < 5]
    with Worker(settings) as worker, Client(settings) as client:
        assert_exact(settings, events)
        with open_topics(settings) as topics:
            ends = topics.ends(settings.topic)
            topics.admin.delete_records(
                {TopicPartition(settings.topic, p): min(5, end) for p, end in ends.items()}
            )
        assert gaps(settings).level == "ok"

        flush(settings)
        worker.wait_for("records expired before Redis had them")
        client.wait_until_settled()
        assert client.overview().reviews == len(events) - len(expired)
        failed = fairstars(settings, "status", check=False)
        assert failed.returncode == 1
        assert f"partition {max(ends, key=ends.get)} offsets 0 to 4" in failed.stdout

        produce(settings, expired)
        assert "Accepted" in fairstars(settings, "gaps", "--accept").stdout
        assert_exact(settings, events)
        assert gaps(settings).level == "ok"


def test_records_that_a_purge_has_moved_are_no_gap(settings):
    settings = replace(settings, partitions=1)
    produce(settings, [*reviews(9), msgspec.json.encode(Copies(1, 2, 200, []))])
    with open_topics(settings) as topics:
        topics.admin.delete_records({TopicPartition(settings.topic, 0): 9})
    assert "partition 0 offsets 0 to 1:" in gaps(settings).detail


def test_a_rescore_of_a_flushed_store_replays_in_any_thread_and_reports_what_expired(settings):
    def rescore():
        model = starter()
        begun = begin(Database(settings), RatingSettings.of(settings, model), rebuild=False)
        with ThreadPoolExecutor() as pool:
            return pool.submit(finish, settings, model, begun, lambda *_: None).result()

    produce(settings, events := reviews(90))
    rescore()
    with Client(settings) as client, open_topics(settings) as topics:
        assert client.overview().reviews == len(events)
        assert not [g for g in topics.admin.list_groups() if settings.group in str(g)]
        ends = topics.ends(settings.topic)
        topics.admin.delete_records({TopicPartition(settings.topic, p): ends[p] for p in ends})
    flush(settings)
    with pytest.raises(FairstarsError, match="Redis lacks expired events"):
        rescore()
    assert gaps(settings).level == "problem"


def test_keys_stay_in_their_partitions_when_the_scored_topic_gains_some(settings):
    events = reviews(4)  # too few to show which partitions were in use
    deletes = [{"review_id": f"r{n}", "deleted": True, "updated_at": 1.8e9} for n in range(200)]
    produce(settings, events)
    with Worker(settings) as worker:
        assert_exact(settings, events)
        assert worker.stop() == 0
    with open_topics(settings) as topics:
        topics.admin.create_partitions({settings.scored_topic: 4})
        eventually(lambda: len(topics.partitions(settings.scored_topic)) == 4)
    flush(settings)
    produce(settings, (events := events + reviews(300, first=4)) + deletes)
    with Worker(settings):
        assert_exact(settings, events + deletes)
    places = defaultdict(set)
    for record in records_of(settings, settings.scored_topic):
        places[record.key].add(record.partition)
    assert set(map(len, places.values())) == {1}

    # With neither Redis nor a commit to go by, the topic itself shows it.
    unknown = replace(settings, group="another", redis_prefix="another")
    with open_topics(unknown) as topics:
        assert Ledger(Database(unknown)).key_partitions(topics, settings.scored_topic) == 3


def test_a_topic_that_kafka_will_not_create_comes_with_the_brokers_reason(settings):
    with pytest.raises(FairstarsError, match="collides with existing topic"):
        ensure_topics(replace(settings, dead_topic=settings.scored_topic.replace(".", "_")))


def test_a_coordinator_that_has_just_moved(settings, monkeypatch):
    with open_topics(settings) as topics:
        ask, errors = topics.admin.list_group_offsets, [NotCoordinatorError()]

        def moved_once(group):
            if errors:
                raise errors.pop()
            return ask(group)

        monkeypatch.setattr(topics.admin, "list_group_offsets", moved_once)
        assert topics.group_offsets(settings.group) == {}


def test_a_broker_that_has_yet_to_hear_of_a_new_topic_is_asked_again(settings, monkeypatch):
    with open_topics(settings) as topics:
        topics.ensure()
        known, describe = topics.id(settings.topic), topics.admin.describe_topics
        answers = iter([lambda _: describe(["no-such-topic"])] * 2)
        monkeypatch.setattr(topics.admin, "describe_topics", lambda it: next(answers, describe)(it))
        assert topics.id(settings.topic) == known
