"""Decisions, readers' votes and rating changes, through real Kafka, Redis and workers."""

import asyncio
import json
from contextlib import aclosing, closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

import msgspec
import pytest
from redis import Redis

from fairstars import AsyncClient, Client, InvalidEvent, Unrated
from fairstars.kafka.topics import ensure_topics, open_topics
from tests.rigs.reviews import assert_exact, last_ratings, produce, records_of, reviews
from tests.rigs.worker import Worker, eventually, fairstars

WINDOW = "--business", "b1", "--from", "2021-01-01", "--to", "2022-06-30"


def in_window(review):
    day = str(datetime.fromtimestamp(review.created_at, UTC).date())
    return review.business_id == "b1" and "2021-01-01" <= day <= "2022-06-30"


def test_decisions_hold_in_any_order_through_a_flush_and_a_rebuild(settings, own_redis):
    settings, events = replace(settings, redis_url=own_redis.url), reviews(600, businesses=4)
    spared = next(e["review_id"] for e in events if e["user_id"] == "u1")

    def hidden(review):
        theirs = review.user_id == "u1" or review.review_id in ("r7", "r500") or in_window(review)
        return theirs and review.review_id != spared

    with Worker(settings), Client(settings) as client:
        client.hide(review="r500")  # before the review has come
        produce(settings, events[:300])
        fairstars(settings, "hide", "--user", "u1", "--reason", "paid \x1b[2J reviews")
        fairstars(settings, "hide", *WINDOW)
        asyncio.run(AsyncClient(settings).hide(review="r7"))
        client.restore(review=spared, reason="appeal")
        produce(settings, events[300:])
        assert_exact(settings, events, hidden=hidden)
        assert [review.review_id for review in client.user_reviews("u1")] == [spared]

        Redis.from_url(own_redis.url).flushall()
        assert_exact(settings, events, hidden=hidden)
        fairstars(settings, "rebuild")
        assert_exact(settings, events, hidden=hidden)
        assert "0 faults" in fairstars(settings, "audit").stdout

        listed = map(json.loads, fairstars(settings, "decisions", "--json").stdout.splitlines())
        assert [(each["action"], each.get("reason")) for each in listed] == [
            ("restore", "appeal"),
            *[("hide", None)] * 2,
            ("hide", "paid \x1b[2J reviews"),
            ("hide", None),
        ]
        assert r"paid \x1b[2J" in fairstars(settings, "decisions").stdout

        fairstars(settings, "restore", "--user", "u1")
        fairstars(settings, "restore", "--review", "r7", "--review", "r500")
        assert_exact(
            settings,
            events,
            hidden=lambda r: (
                in_window(r)
                and hidden(r)
                and r.user_id != "u1"
                and r.review_id not in ("r7", "r500")
            ),
        )
    assert records_of(settings, settings.dead_topic) == []


def test_a_surge_is_held_then_hidden_then_accepted_and_each_change_is_announced(settings):
    usual = [
        {"review_id": n, "business_id": "inn", "stars": 5, "created_at": f"2025-{n:02}-10"}
        for n in range(1, 10)
    ]
    surge = [
        {
            "review_id": f"x{n}",
            "business_id": "inn",
            "stars": 1,
            "created_at": "2025-10-31T23:59:59",
        }
        for n in range(40)
    ]
    days = {"business": "inn", "first_day": "2025-10-31", "last_day": "2025-10-31"}
    with Worker(settings) as worker, Client(settings) as client:
        worker.ready()

        def settled():
            client.wait_until_settled()
            rating, event = client.rating("inn"), last_ratings(settings)["inn"]
            assert (event["count"], event["adjusted"]) == (rating.count, rating.adjusted)
            return rating.count, round(rating.adjusted), [m.held for m in client.months("inn")][9:]

        client.publish_many(usual + surge)
        assert settled() == (49, 5, [True])
        client.hide(**days)
        assert settled() == (9, 5, [])
        client.restore(**days)
        assert settled() == (49, 2, [False])

        announced = [
            json.loads(record.value) for record in records_of(settings, settings.feed_topic)
        ]
        assert "moderation" in {event["cause"] for event in announced}
        assert [e["sequence"] for e in announced] == sorted(e["sequence"] for e in announced)
        client.hide(business="inn", first_day="2025-01-01", last_day="2025-12-31")
        client.wait_until_settled()
        assert (client.rating("inn"), last_ratings(settings)) == (None, {})

        count = len(records_of(settings, settings.feed_topic))
        with closing(client.rating_changes(from_start=True)) as changes:
            *_, restored, gone = followed = list(islice(changes, count))
        assert (restored.business_id, gone) == ("inn", Unrated("inn"))
        tailed = fairstars(settings, "tail", "--ratings", "--from-start", "--limit", count).stdout
        assert list(map(json.loads, tailed.splitlines())) == msgspec.to_builtins(followed)

    async def the_last():
        async with aclosing(AsyncClient(settings).rating_changes(last=1)) as changes:
            return await anext(changes)

    assert asyncio.run(the_last()) == gone


def test_an_erased_user_stays_hidden_and_is_named_in_no_decision(settings, own_redis):
    settings = replace(settings, redis_url=own_redis.url)
    review = {"business_id": "b", "user_id": "the-spammer", "stars": 1}
    with Worker(settings), Client(settings) as client:
        client.publish(review | {"review_id": "old"})
        client.hide(user="the-spammer", reason="the-spammer again")
        client.wait_until_settled()
        assert "Erased 1 review" in fairstars(settings, "erase", "the-spammer").stdout
        for _ in range(2):
            client.wait_until_settled()
            [decision] = client.decisions()
            assert (decision.action, decision.user_id, decision.reason) == ("hide", None, None)
            Redis.from_url(own_redis.url).flushall()
        client.publish(review | {"review_id": "new"})
        client.wait_until_settled()
        assert client.rating("b") is None


def test_votes_change_only_the_order_and_may_come_before_their_review(settings):
    events = [review | {"business_id": "b", "stars": 5} for review in reviews(20)]
    votes = [
        {"review_id": "r3", "helpful_votes": 950, "total_votes": 960, "updated_at": 2000},
        {"review_id": "r3", "helpful_votes": 0, "total_votes": 400, "updated_at": 1000},
        {"review_id": "never-comes", "helpful_votes": 1, "total_votes": 1},
        {"review_id": "r4", "helpful_votes": 2, "total_votes": 1},
    ]
    produce(settings, votes)
    with Worker(settings), Client(settings) as client:
        client.wait_until_settled()
        produce(settings, events)
        client.wait_until_settled()
        runner_up = client.most_helpful("b")[1].review_id
        fairstars(settings, "votes", runner_up, 0, 400)
        produce(settings, edited := [events[3] | {"text": "Fine.", "updated_at": 1.75e9}])
        assert_exact(settings, events + edited)
        order = [review.review_id for review in client.most_helpful("b", 20)]
        assert (order[0], order[-1]) == ("r3", runner_up)
    assert len(records_of(settings, settings.scored_topic)) == 21
    [letter] = records_of(settings, settings.dead_topic)
    assert "helpful_votes" in json.loads(letter.value)["reason"]


def test_without_their_topic_ratings_go_on_and_are_all_announced_once_it_is_there(settings):
    # Kafka takes these two names for one, and so refuses to create the second.
    settings = replace(settings, ratings_topic=f"{settings.topic}.feed")
    clash = f"{settings.topic}_feed"
    ensure_topics(settings)
    with open_topics(settings) as topics, Client(settings) as client:
        topics.admin.create_topics({clash: {"num_partitions": 1}})
        produce(settings, events := reviews(100))
        with Worker(settings):
            client.wait_until_settled()
            assert client.overview().reviews == 100
            assert "no rating change is published" in fairstars(settings, "status").stdout
            topics.admin.delete_topics([clash])
            eventually(lambda: topics.partitions(settings.feed_topic))
            eventually(lambda: assert_exact(settings, events) is None)


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        ({}, "name one review"),
        ({"review": "r", "user": "u"}, "name one review"),
        ({"user": ""}, "user_id"),
        ({"business": "b"}, "first and last day"),
        ({"user": "u", "first_day": "2025-01-01"}, "only a business"),
        ({"business": "b", "first_day": "2025-02-01", "last_day": "2025-01-01"}, "after the last"),
        ({"business": "b", "first_day": "1/2/2025", "last_day": "2025-03-01"}, "from"),
        ({"review": "r", "reason": "x" * 1001}, "reason"),
    ],
)
def test_a_decision_that_is_not_clear_is_refused(subject, cause):
    with pytest.raises(InvalidEvent, match=cause):
        Client(kafka="127.0.0.1:1").hide(**subject)
