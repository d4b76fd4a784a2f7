"""Remove a person's reviews from Redis and the scored topic."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from fairstars.store.rules import read_rule
from fairstars.store.shelf import Shelf
from fairstars.store.writer import Writer, chunks

from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Review
from fairstars.publishing import Publisher
from fairstars.records import read_ranges, write_records
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.layout import NONE
from fairstars.store.progress import stored_offsets
from fairstars.topics import Topics, open_topics
from fairstars.versions import event_time, version
from streams.registry import Registry
from streams.scoring import decoder


def erase(settings: Settings, user_id: str) -> int:
    """Delete every review that the user has published so far, and return their count.

    The deletes go to the reviews topic first, so that a replay repeats them and workers finish
    an erasure that was interrupted. They name no user.
    """
    database = Database(settings)
    with open_topics(settings) as topics:
        ends = topics.ends(settings.topic)
        versions = _reviews_of(user_id, database, topics, ends)
        # A review dated in the future would outlive a delete dated now.
        deletes = [
            Deletion(id, updated_at=max(time.time(), event_time(at) + 0.001))
            for id, at in versions.items()
        ]
        if deletes:
            with closing(Publisher(settings)) as publisher:
                publisher.publish_many(deletes)
            published = _events(settings, ends, topics.ends(settings.topic))
            ours = [(e, at) for e, at in published if isinstance(e, Deletion)]
            _apply(database, [(e, at) for e, at in ours if e.review_id in versions])
    return len(deletes)


def _reviews_of(
    user_id: str, database: Database, topics: Topics, ends: Mapping[int, int]
) -> dict[str, bytes]:
    """The user's stored reviews and those still on their way, each with its newest version."""
    settings = topics.settings
    stored = stored_offsets(database, ends)
    versions = {id.decode(): b"" for id in Shelf.of_users(database).items_of(user_id)}
    for event, at in _events(settings, stored, ends):
        if event.review_id in versions or (isinstance(event, Review) and event.user_id == user_id):
            versions[event.review_id] = max(at, versions.get(event.review_id, b""))
    for id, record in zip(list(versions), database.records(versions), strict=True):
        if record and record.version > versions[id]:
            versions[id] = record.version
            if record.business_id and record.user_id != user_id:
                del versions[id]  # It has since passed to another author.
    return versions


def _events(
    settings: Settings, starts: Mapping[int, int], ends: Mapping[int, int]
) -> Iterator[tuple[Review | Deletion, bytes]]:
    decode = decoder(Registry(settings.registry_url))
    ranges = [(partition, starts.get(partition, 0), end) for partition, end in ends.items()]
    for record in read_ranges(settings, settings.topic, ranges):
        with suppress(InvalidEvent):
            event = decode(record.value, record.key)
            yield event, version(event, record.timestamp, record.partition, record.offset)


def _apply(database: Database, deletes: list[tuple[Deletion, bytes]]) -> None:
    """Do the workers' part at once, so that the person is gone even if none is running."""
    events, versions = [event for event, _ in deletes], [at for _, at in deletes]
    if deletes and (stored := read_rule(database)):
        answers = Writer(database, stored.rule).write(chunks(events, versions)).biases
        events = [event for event, answer in zip(events, answers, strict=True) if answer != NONE]
    settings = database.settings
    tombstones = [(event.review_id.encode(), None, None) for event in events]
    write_records(settings, settings.scored_topic, tombstones)
