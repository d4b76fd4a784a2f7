"""Check that a timed pipeline did the whole job."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

import msgspec
from confluent_kafka import Consumer, TopicPartition

from benchmarks.peers import formula
from fairstars.client import Client
from fairstars.events import Deletion, Review, ScoredReview
from fairstars.kafka.topics import open_topics
from fairstars.ratings import Rated, Rating, UserBias, recompute, written_at
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.store.stored_settings import read_settings

# The event's type holds each prediction to its range.
decode_scored = msgspec.json.Decoder(ScoredReview).decode

Check = Callable[[Settings, Sequence[Review], Sequence[ScoredReview]], None]


class WrongResult(Exception):
    """A pipeline's output is missing or wrong, so its speed means nothing."""


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise WrongResult(f"{what} gave {found:,}, not {expected:,}")


def verify(settings: Settings, events: Iterable[Review | Deletion], check: Check | None) -> None:
    """Just the live reviews have a full scored event, and Redis passes `check` against those."""
    latest = {event.review_id: event for event in events}
    reviews = [event for event in latest.values() if isinstance(event, Review)]
    last = dict(_records(settings, settings.scored_topic))
    expect("the scored topic", sum(value is not None for value in last.values()), len(reviews))
    scored, texts, predicted = [], 0, 0
    for review in reviews:
        value = last.get(review.review_id)
        event = decode_scored(value) if value else None
        given = review.review_id, review.business_id, review.user_id, review.stars
        if event is None or msgspec.structs.astuple(event)[:4] != given:
            raise WrongResult(f"review {review.review_id} was scored as {event}")
        if msgspec.UNSET in (event.user_bias, event.adjusted_stars):
            raise WrongResult(f"review {review.review_id} has no bias")
        scored.append(event)
        texts += bool(review.text)
        predicted += event.predicted_stars is not None and event.features.words > 0
    # A model may decline a text in a language that it does not know.
    if predicted < 0.9 * texts:
        raise WrongResult(f"only {predicted:,} of {texts:,} texts have stars and features")
    if check:
        check(settings, reviews, scored)


def check_ours(
    settings: Settings, reviews: Sequence[Review], scored: Sequence[ScoredReview]
) -> None:
    """Redis and the topic of rating changes equal a recomputation with the stored formula."""
    with closing(Database(settings)) as database:
        if (stored := read_settings(database)) is None:
            raise WrongResult("Redis holds no rating settings")
    rated = map(Rated.of, scored, map(written_at, reviews))
    ratings, biases = recompute(rated, stored.formula)
    _compare(settings, ratings, biases)
    last = dict(_records(settings, settings.feed_topic))
    decode = msgspec.json.Decoder(Rating).decode
    if {id: decode(value) for id, value in last.items() if value} != ratings:
        raise WrongResult("the topic of rating changes does not end with the ratings")


def check_peer(settings: Settings, _: Sequence[Review], scored: Sequence[ScoredReview]) -> None:
    _compare(settings, *formula.recompute(scored))


def check_floor(settings: Settings, reviews: Sequence[Review], _: Sequence[ScoredReview]) -> None:
    users = {review.user_id for review in reviews} - {None}
    businesses = {review.business_id for review in reviews}
    with closing(Database(settings)) as database:
        expect("the floor's keys", database.ask("DBSIZE"), len(users) + len(businesses))


def _compare(settings: Settings, ratings: dict[str, Rating], biases: dict[str, UserBias]) -> None:
    with Client(settings) as client:
        for expected, read in ((ratings, client.ratings), (biases, client.users)):
            for ids in pages(expected):
                found = read(ids)
                for id in ids:
                    if found.get(id) != expected[id]:
                        raise WrongResult(f"Redis has {found.get(id)}, not {expected[id]}")


def open_reader(settings: Settings, topic: str) -> Consumer:
    """A reader of a topic from its start, which joins no group."""
    consumer = Consumer(
        {
            "bootstrap.servers": settings.kafka,
            "group.id": "reader",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
            "fetch.wait.max.ms": 100,
        }
    )
    partitions = range(settings.partitions)
    consumer.assign([TopicPartition(topic, p, 0) for p in partitions])
    return consumer


def _records(settings: Settings, topic: str) -> Iterator[tuple[str, bytes | None]]:
    with open_topics(settings) as topics:
        left = sum(topics.ends(topic).values())
    with closing(open_reader(settings, topic)) as consumer:
        while left and (messages := consumer.consume(min(left, 10_000), 10)):
            left -= len(messages)
            for message in messages:
                yield message.key().decode(), message.value()
