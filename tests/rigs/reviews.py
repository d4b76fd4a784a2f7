"""Generated, model-written review events, and the state that they must lead to."""

import functools
import json
import random

import msgspec
import pytest
from kafka import KafkaProducer

from fairstars import Client, Model, Rating, Review
from fairstars.kafka.connection import connection
from fairstars.kafka.raw_io import read_ranges
from fairstars.kafka.topics import ensure_topics, open_topics
from fairstars.ratings import Rated, RatingSettings, calibrated, recompute, site_totals, written_at
from fairstars.store.database import Database
from fairstars.store.stored_settings import read_settings
from tests.rigs.reference import reference

_SENTENCES = (
    "Terrible quality, and it broke on the first day.",
    "The room was dirty and the staff were rude.",
    "It is okay for the price, but nothing special.",
    "Works as described, though the manual could be better.",
    "Very good value, and it arrived early.",
    "Absolutely wonderful, the best that I have ever had!",
)


@functools.cache
def starter():
    return Model.load()


def reviews(count, seed=0, users=40, businesses=25, first=0):
    """New reviews, some of them anonymous and some with no text."""
    draw = random.Random(seed)
    return [
        {
            "review_id": f"r{number}",
            "user_id": None if draw.random() < 0.1 else f"u{draw.randrange(users)}",
            "business_id": f"b{draw.randrange(businesses)}",
            "stars": draw.choice((1, 2, 3, 3.5, 4, 5, 5)),
            "text": None if draw.random() < 0.1 else " ".join(draw.sample(_SENTENCES, 2)),
            "created_at": 1_600_000_000 + number * 7919 % 100_000 * 1000,
        }
        for number in range(first, first + count)
    ]


def history(count, seed=0, **shape):
    """Reviews with edits, moves, new authors, deletes and duplicates, shuffled."""
    draw = random.Random(seed)
    events = reviews(count, seed, **shape)
    for step, other in enumerate(reviews(count // 2, seed + 1, **shape)):
        old, when = draw.choice(events[:count]), {"updated_at": 1_750_000_000 + step}
        if draw.random() < 0.25:
            events.append({"review_id": old["review_id"], "deleted": True} | when)
        else:
            changed = draw.sample(("stars", "text", "business_id", "user_id"), draw.randint(1, 2))
            events.append(old | {name: other[name] for name in changed} | when)
    events += draw.choices(events, k=count // 5)
    draw.shuffle(events)
    return events


def live(events):
    """The newest version of each review that is not deleted. Every event must be dated."""
    newest = {}
    for event in sorted(events, key=lambda event: event.get("updated_at", event.get("created_at"))):
        newest[event["review_id"]] = event
    return [msgspec.convert(e, Review) for e in newest.values() if not e.get("deleted")]


def produce(settings, events, **options):
    """Publish as an outside client would: plain JSON with no key, to any partition."""
    ensure_topics(settings)
    producer = KafkaProducer(**connection(settings), **options)
    values = [event if isinstance(event, bytes) else json.dumps(event).encode() for event in events]
    sent = [producer.send(settings.topic, value) for value in values]
    for each in sent:
        each.get(60)
    producer.close()


def records_of(settings, topic):
    with open_topics(settings) as topics:
        ends = topics.ends(topic)
    return list(read_ranges(settings, topic, [(p, 0, end) for p, end in ends.items()]))


def last_scored(settings):
    """What the scored topic holds once it is compacted."""
    last = {r.key.decode(): r.value for r in records_of(settings, settings.scored_topic)}
    return {id: json.loads(value) for id, value in last.items() if value is not None}


def last_ratings(settings):
    """What the topic of rating changes holds once it is compacted."""
    last = {r.key.decode(): r.value for r in records_of(settings, settings.feed_topic)}
    return {id: json.loads(value) for id, value in last.items() if value is not None}


def assert_ratings(settings, rated, model=None):
    """Redis equals the package's recomputation, and is within 0.01 of the plain reference."""
    with Client(settings) as client:
        ratings = {rating.business_id: rating for rating in client.all_ratings()}
        users = {user.user_id: user for user in client.all_users()}
    stored = read_settings(Database(settings))
    assert stored.settings == RatingSettings.of(settings, model or starter())
    assert (ratings, users) == recompute(rated, stored.formula)
    for business, figures in reference(rated, stored.formula)[0].items():
        assert msgspec.structs.astuple(ratings[business])[1:] == pytest.approx(figures, abs=0.01)

    with open_topics(settings) as topics:
        if not topics.members(settings.group):
            return
    fitted = calibrated(stored.settings.formula, site_totals(rated))
    for name in ("site_mean", "site_residual"):
        assert abs(getattr(stored.formula, name) - getattr(fitted, name)) <= 10
    fields = Rating.__struct_fields__
    feed = {id: Rating(*map(event.get, fields)) for id, event in last_ratings(settings).items()}
    assert feed == ratings


def assert_exact(settings, events, model=None, timeout=90, hidden=lambda review: False):
    """Once workers settle, Redis and the output topics hold just what `events` lead to."""
    with Client(settings) as client:
        client.wait_until_settled(timeout)
    scored = (model or starter()).score(reviews := live(events))
    pairs = zip(scored, reviews, strict=True)
    rated = [Rated.of(score, written_at(review)) for score, review in pairs if not hidden(review)]
    assert_ratings(settings, rated, model)
    fields = ("business_id", "user_id", "stars", "predicted_stars", "model")
    published = {
        id: [event[name] for name in fields] for id, event in last_scored(settings).items()
    }
    right = {r.review_id: [getattr(r, name) for name in fields] for r in scored}
    pairs = {id: (published.get(id), right.get(id)) for id in published | right}
    wrong = {id: pair for id, pair in pairs.items() if pair[0] != pair[1]}
    assert not wrong, f"{len(wrong)} last scored events are wrong: {wrong!s:.2000}"
