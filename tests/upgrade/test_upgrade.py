"""State that a release stored opens whole, with no step but starting a worker."""

import signal
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from kafka import TopicPartition

from fairstars import Client, Unavailable
from fairstars.identities import canonical_user
from fairstars.kafka.topics import open_topics
from fairstars.ratings import Rated, written_at
from fairstars.store.database import Database
from tests.rigs.reviews import assert_ratings, live, produce, reviews, starter
from tests.rigs.worker import Worker, fairstars
from tests.upgrade.released import ADDRESS, released_stars, restore

LOST = "Redis has lost writes; replaying them"


@pytest.fixture
def settings(settings):
    return replace(settings, session_seconds=3)


@contextmanager
def a_reader_who_always_sees(settings, expected):
    """Each business's count and raw mean, which the upgrade has no reason to change."""
    seen, done = set(), threading.Event()

    def read():
        with Client(settings) as client:
            while not done.wait(0.005):
                seen.add(plain_figures(client.ratings(rating.business_id for rating in expected)))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
    assert seen == {plain_figures({rating.business_id: rating for rating in expected})}


def plain_figures(ratings):
    return frozenset((id, rating.count, rating.raw) for id, rating in ratings.items())


def rated(events, expired=()):
    """An expired record keeps format 1's residual, if it has a user, and its version's time."""
    for review in live(events):
        review.user_id = review.user_id and canonical_user(review.user_id)
        [score] = starter().score([review])
        if review.review_id in expired:
            review.created_at, score.consensus = review.updated_at or review.created_at, 0
            score.predicted_stars = released_stars(review.text) if review.user_id else None
        yield Rated.of(score, written_at(review))


def test_the_upgrade_survives_crashes_and_expired_records_with_ratings_shown_throughout(anywhere):
    events = restore(anywhere)
    with open_topics(anywhere) as topics:
        end = topics.ends(anywhere.topic)[0]
        topics.admin.delete_records({TopicPartition(anywhere.topic, 0): end})
    ordered = sorted(enumerate(events), key=lambda e: e[1].get("updated_at") or e[1]["created_at"])
    partitions = {event["review_id"]: number % 3 for number, event in ordered}
    expired = {id for id, partition in partitions.items() if partition == 0}
    assert len(expired) > 20

    with Client(anywhere) as client:
        best = client.top(3)
        assert [r.ranking for r in best] == sorted(r.ranking for r in client.all_ratings())[:-4:-1]
        with a_reader_who_always_sees(anywhere, list(client.all_ratings())):
            for step in ("copy-step", "copied", "publish"):
                with Worker(
                    anywhere, 1, "worker", module="tests.rigs.dying", command=step
                ) as dying:
                    assert dying.process.wait(120) == -signal.SIGKILL
                if step == "copy-step":
                    with pytest.raises(Unavailable, match="being upgraded"):
                        client.why("large")
                    assert client.top(3) == best
            with Worker(anywhere) as first, Worker(anywhere) as second:
                first.ready()
                client.wait_until_settled(120)
                assert_ratings(anywhere, list(rated(events, expired)))
                assert "problem" not in fairstars(anywhere, "status").stdout
                assert not (first.logged(LOST) or second.logged(LOST))
        assert "0 faults" in fairstars(anywhere, "audit").stdout
        assert len(client.user_reviews(ADDRESS)) == 4

        # Old versions still count, and even a review that was dated ahead can be deleted.
        later = reviews(30, seed=5, first=1000)
        edited = {event["review_id"] for event in events if "updated_at" in event}
        outdated = [e for e in events if e["review_id"] in edited and "updated_at" not in e]
        produce(anywhere, later + outdated)
        client.delete("r400")
        with Worker(anywhere):
            client.wait_until_settled(120)
        remaining = [event for event in events if event["review_id"] != "r400"]
        assert_ratings(anywhere, list(rated(remaining + later, expired)))
    keys = Database(anywhere).redis.scan_iter(f"{anywhere.redis_prefix}:*", 1000)
    names = {key.split(b":")[1] for key in keys}
    assert names.isdisjoint({b"r", b"u", b"e", b"board", b"summary", b"dirty", b"upgrade"})


def test_a_worker_with_another_model_leaves_the_old_state_alone(settings):
    restore(settings)
    database = Database(settings)
    rule = database.ask("GET", database.keys.settings)
    database.ask("SET", database.keys.settings, theirs := rule.replace(b'"model":"', b'"model":"x'))
    failed = fairstars(settings, "worker", check=False)
    assert (failed.returncode, "Upgrade with the store's model" in failed.stderr) == (1, True)
    assert database.ask("GET", database.keys.settings) == theirs
    assert "start a worker, which upgrades it" in fairstars(settings, "status", check=False).stdout
