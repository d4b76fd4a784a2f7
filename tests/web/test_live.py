"""The live sample follows the scored topic, and leaves no trace."""

import threading

import msgspec
import pytest
from kafka import KafkaProducer
from redis import Redis

from fairstars import Review
from fairstars.kafka.connection import connection
from fairstars.kafka.topics import ensure_topics, open_topics
from tests.rigs.reviews import produce, reviews, starter
from tests.rigs.worker import eventually
from tests.web.rig import answer, serving


@pytest.fixture(autouse=True)
def quick_reader(monkeypatch):
    monkeypatch.setattr("fairstars_app.web.live.LOOK_SECONDS", 0.2)


def send_scored(settings, values, **options):
    producer = KafkaProducer(**connection(settings))
    for key, value in values.items():
        producer.send(settings.scored_topic, value, key.encode(), **options)
    producer.close()


def scored(ids):
    rows = starter().score([Review(id, "b", 4.0) for id in ids])
    return {row.review_id: msgspec.json.encode(row) for row in rows}


def shown(http):
    return [review["review_id"] for review in answer(http, "live")["reviews"]]


def test_it_shows_the_latest_and_drops_what_is_deleted_or_foreign(settings):
    ensure_topics(settings)
    with serving(settings) as http:
        assert shown(http) == []
        send_scored(settings, scored(f"old{n}" for n in range(600)))
        eventually(lambda: len(shown(http)) == 10)
        send_scored(settings, scored(["kept", "gone"]), partition=0)
        eventually(lambda: shown(http)[:2] == ["gone", "kept"])
        send_scored(settings, {"gone": None, "foreign": b"\xff not JSON"}, partition=0)
        eventually(lambda: shown(http)[0] == "kept")


def test_rate_and_lag_follow_the_topics(settings):
    produce(settings, reviews(7))
    with serving(settings) as http:
        assert answer(http, "live")["lag"] == 7

        def rate_while_scoring():
            send_scored(settings, scored(["r"]))
            return answer(http, "live")["rate"]

        assert eventually(rate_while_scoring) > 0
        eventually(lambda: answer(http, "live")["rate"] == 0)


def test_one_reader_serves_all_and_stops_when_nobody_watches(settings, monkeypatch):
    monkeypatch.setattr("fairstars_app.web.live.IDLE_SECONDS", 1)
    before = set(threading.enumerate())

    def readers():
        return [thread for thread in set(threading.enumerate()) - before if thread.name == "live"]

    ensure_topics(settings)
    with serving(settings) as http:
        assert not readers()
        eventually(lambda: [shown(http), shown(http)] and len(readers()) == 1)
        eventually(lambda: not readers())
        send_scored(settings, scored(["later"]))
        eventually(lambda: shown(http) == ["later"])


def test_it_creates_no_topic_group_or_key(settings):
    with serving(settings) as http, open_topics(settings) as topics:
        assert answer(http, "live") == {"reviews": [], "rate": 0, "lag": 0}
        assert answer(http, "overview")["reviews"] == 0
        assert answer(http, "top") == answer(http, "business/helpful", id="b", text=True) == []
        assert not [name for name in topics.admin.list_topics() if settings.topic in name]

        groups = {group["group_id"] for group in topics.admin.list_groups()}
        topics.ensure()
        send_scored(settings, scored(["r"]))
        eventually(lambda: shown(http) == ["r"])
        assert {group["group_id"] for group in topics.admin.list_groups()} <= groups
    with Redis.from_url(settings.redis_url) as redis:
        assert not redis.keys(f"{settings.redis_prefix}*")
