"""Remove a person's reviews from Redis and the scored topic."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from fairstars.errors import InvalidEvent, Unavailable
from fairstars.events import Deletion, Event, VoteCount, encode_event
from fairstars.identities import canonical_user
from fairstars.kafka.connection import partition_of
from fairstars.kafka.copies import original
from fairstars.kafka.raw_io import Outgoing, high_watermarks, read_ranges, write_records
from fairstars.kafka.topic_state import Ledger
from fairstars.kafka.topics import open_topics
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.decisions import decisions_on
from fairstars.store.keys import row_key, row_keys
from fairstars.store.layout import ABSENT, REVIEW, USER_ITEM, ReviewState
from fairstars.store.progress import stored_offsets
from fairstars.store.stored_settings import read_settings
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.writer import Writer
from fairstars.versions import VERSION_HEADER, erased
from streams.kafka.registry import stored_decoder
from streams.pipeline.erasures import FORMAT, FRESH_SECONDS, Erasure, Erasures, digest

_Versions = dict[str, bytes]  # by review id


def erase(settings: Settings, user_id: str) -> int:
    """Delete every review that the user has written so far, and return their count.

    Workers read any such review as a delete from now on. The rest of this deals with those that
    they have stored or have in hand, so that the person is gone even if no worker is running.
    """
    database, user_id = Database(settings), canonical_user(user_id)
    writer = _writer(database)
    erasures = Erasures(database)
    with open_topics(settings) as topics:
        partitions = sorted(topics.ends(settings.topic))
        # Read in this order, the store and the backlog leave out no review between them.
        stored = stored_offsets(database, partitions)
        versions = versions_by(database, user_id, _stored_reviews(database, user_id))
        ends = high_watermarks(settings, settings.topic, partitions)
        ends_in_order = tuple(ends[partition] for partition in partitions)
        topic_id = topics.id(settings.topic)
        erasures.publish([Erasure(FORMAT, digest(user_id), time.time(), ends_in_order, topic_id)])
        time.sleep(FRESH_SECONDS)
        committed = topics.ends(settings.topic)

    others: _Versions = {}
    for event, at, record in _events(database, stored, committed):
        if isinstance(event, VoteCount):
            continue
        if erasures.cover(event, at, record.timestamp):
            versions[event.review_id] = max(at, versions.get(event.review_id, b""))
        elif event.review_id in versions:
            others[event.review_id] = max(at, others.get(event.review_id, b""))
    deletes = {id: erased(at) for id, at in versions.items()}
    _delete(database, writer, deletes)
    if writer:
        decided = decisions_on(database, row_key("user", user_id))
        writer.write(Changes.of([], [], decisions=[erasures.redacted(each) for each in decided]))
        settle(writer)
    gone = {id for id, at in _standing(database, deletes).items() if at in (None, deletes[id])}
    # No worker can have read past an open transaction, so what stands there is only counted.
    held = _events(database, committed, ends, isolation_level="read_uncommitted")
    gone |= {e.review_id for e, at, record in held if erasures.cover(e, at, record.timestamp)}
    return len(gone - {id for id, at in others.items() if at > deletes[id]})


def delete_record(review_id: str, version: bytes) -> Outgoing:
    """A delete with the given version. It names no user."""
    value = encode_event({"review_id": review_id, "deleted": True})
    return Outgoing(review_id.encode(), value, headers=[(VERSION_HEADER, version)])


def _events(
    database: Database, starts: Mapping[int, int], ends: Mapping[int, int], **options: str
) -> Iterator[tuple[Event, bytes, Any]]:
    settings, decoder = database.settings, stored_decoder(database)
    ranges = [(p, starts.get(p, 0), end) for p, end in ends.items()]
    for record in map(original, read_ranges(settings, settings.topic, ranges, **options)):
        with suppress(InvalidEvent):
            yield *decoder.read(record), record


def _delete(database: Database, writer: Writer | None, deletes: _Versions) -> None:
    settings = database.settings

    def publish(ids: Collection[str]) -> None:
        if ids:
            write_records(settings, settings.topic, [delete_record(id, deletes[id]) for id in ids])

    publish(deletes)  # First, so that workers finish this if it is interrupted.
    if applied := _store(writer, deletes):
        with open_topics(settings) as topics:
            count = Ledger(database).key_partitions(topics, settings.scored_topic)
        keys = (id.encode() for id in applied)
        tombstones = [Outgoing(key, None, partition=partition_of(key, count)) for key in keys]
        write_records(settings, settings.scored_topic, tombstones)
    # A tombstone may have overtaken a newer version. A worker that finds such a delete stale
    # publishes the newer version again.
    publish([id for id, at in _standing(database, applied).items() if at and at > deletes[id]])


def _writer(database: Database) -> Writer | None:
    stored = read_settings(database)
    if stored and stored.upgrade in ("copying", "publishing", "cleaning"):
        raise Unavailable(
            "workers are upgrading the store: erase once `fairstars status` is past that"
        )
    return Writer(database, stored.settings) if stored else None


def _store(writer: Writer | None, deletes: _Versions) -> list[str]:
    """Write deletes to Redis, and return the ids for which it has nothing newer."""
    if not (deletes and writer):
        return list(deletes)
    changes = Changes.of([Deletion(id) for id in deletes], list(deletes.values()))
    answers = writer.write(changes).biases
    return [id for id, answer in zip(deletes, answers, strict=True) if answer is not None]


def _stored_reviews(database: Database, user_id: str) -> list[str]:
    """Hidden ones too."""
    [row] = database.rows("user", [key := row_key("user", user_id)])
    items = USER_ITEM.each(database.items(key, row))
    return [review.id for review in database.rows("review", (item.review for item in items))]


def _states(database: Database, review_ids: Collection[str]) -> dict[str, ReviewState]:
    rows = zip(review_ids, database.rows("review", row_keys("review", review_ids)), strict=True)
    return {id: REVIEW.one(row.state) for id, row in rows if row is not ABSENT}


def _standing(database: Database, review_ids: Collection[str]) -> dict[str, bytes | None]:
    states = _states(database, review_ids).items()
    return dict.fromkeys(review_ids) | {
        id: state.version for id, state in states if state.generation
    }


def versions_by(database: Database, user_id: str, review_ids: Collection[str]) -> _Versions:
    """The standing versions of those reviews that belong to the user."""
    user, states = row_key("user", user_id), _states(database, review_ids)
    return {id: state.version for id, state in states.items() if state.user == user}
