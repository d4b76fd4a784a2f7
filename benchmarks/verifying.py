"""Check that a timed pipeline did the whole job."""

from collections.abc import Iterable, Iterator
from contextlib import closing

import msgspec
from confluent_kafka import Consumer, TopicPartition
from fairstars.store.rules import read_rule

from fairstars.client import Client
from fairstars.events import Review, ScoredReview
from fairstars.ratings import recompute
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.topics import open_topics

# The event's type holds each prediction to its range.
decode_scored = msgspec.json.Decoder(ScoredReview).decode


class WrongResult(Exception):
    """A pipeline's output is missing or wrong, so its speed means nothing."""


def verify(settings: Settings, reviews: Iterable[Review]) -> None:
    """Every review has a full scored event, and Redis holds what those events add up to."""
    scored = {event.review_id: event for event in _scored_events(settings)}
    texts = predicted = 0
    for review in reviews:
        event = scored.get(review.review_id)
        given = review.business_id, review.user_id, review.stars
        if event is None or (event.business_id, event.user_id, event.stars) != given:
            raise WrongResult(f"review {review.review_id} was scored as {event}")
        if msgspec.UNSET in (event.user_bias, event.adjusted_stars):
            raise WrongResult(f"review {review.review_id} has no bias")
        texts += bool(review.text)
        predicted += event.predicted_stars is not None and event.features.words > 0
    # A model may decline a text in a language that it does not know.
    if predicted < 0.9 * texts:
        raise WrongResult(f"only {predicted:,} of {texts:,} texts have stars and features")

    with closing(Database(settings)) as database:
        stored = read_rule(database)
    if stored is None:
        raise WrongResult("Redis holds no rule")
    ratings, biases = recompute(scored.values(), stored.rule)
    with Client(settings) as client:
        for expected, read in ((ratings, client.ratings), (biases, client.users)):
            for ids in pages(expected):
                found = read(ids)
                for id in ids:
                    if found.get(id) != expected[id]:
                        raise WrongResult(f"Redis has {found.get(id)}, not {expected[id]}")


def open_scored(settings: Settings) -> Consumer:
    """A reader of the scored topic from its start, which joins no group."""
    consumer = Consumer(
        {
            "bootstrap.servers": settings.kafka,
            "group.id": "reader",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
        }
    )
    partitions = range(settings.partitions)
    consumer.assign([TopicPartition(settings.scored_topic, p, 0) for p in partitions])
    return consumer


def _scored_events(settings: Settings) -> Iterator[ScoredReview]:
    with open_topics(settings) as topics:
        left = sum(topics.ends(settings.scored_topic).values())
    with closing(open_scored(settings)) as consumer:
        while left and (messages := consumer.consume(min(left, 10_000), 10)):
            left -= len(messages)
            for message in messages:
                event = decode_scored(message.value())
                if message.key() != event.review_id.encode():
                    raise WrongResult(f"review {event.review_id} has the key {message.key()!r}")
                yield event
