"""Remove a person's reviews from Redis and the scored topic."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from fairstars.copies import original
from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Review
from fairstars.identities import stored_forms
from fairstars.records import Outgoing, high_watermarks, read_ranges, write_records
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.layout import NONE
from fairstars.store.progress import stored_offsets
from fairstars.store.rules import read_rule
from fairstars.store.shelf import Shelf
from fairstars.store.writer import Writer, chunks
from fairstars.topics import open_topics
from fairstars.versions import VERSION_HEADER, erased, version_of
from streams.erasures import FORMAT, FRESH_SECONDS, Erasure, Erasures, digest
from streams.registry import Registry
from streams.scoring import decoder

_Versions = dict[str, bytes]  # by review id


def erase(settings: Settings, user_id: str) -> int:
    """Delete every review that the user has written so far, and return their count.

    Workers read any such review as a delete from now on. The rest of this deals with those that
    they have stored or have in hand, so that the person is gone even if no worker is running.
    """
    database, names = Database(settings), stored_forms(user_id)
    erasures = Erasures(database)
    with open_topics(settings) as topics:
        partitions = sorted(topics.ends(settings.topic))
        # Read in this order, the store and the backlog leave out no review between them.
        stored = stored_offsets(database, partitions)
        versions = versions_by(database, names, _stored_reviews(database, names))
        ends = high_watermarks(settings, settings.topic, partitions)
        ends_in_order = tuple(ends[partition] for partition in partitions)
        erasures.publish([Erasure(FORMAT, digest(user_id), time.time(), ends_in_order)])
        time.sleep(FRESH_SECONDS)
        committed = topics.ends(settings.topic)

    others: _Versions = {}
    for event, at, record in _events(settings, stored, committed):
        if erasures.cover(event, at, record.timestamp):
            versions[event.review_id] = max(at, versions.get(event.review_id, b""))
        elif event.review_id in versions:
            others[event.review_id] = max(at, others.get(event.review_id, b""))
    deletes = {id: erased(at) for id, at in versions.items()}
    _delete(database, deletes)
    gone = {id for id, at in _standing(database, deletes).items() if at in (None, deletes[id])}
    # No worker can have read past an open transaction, so what stands there is only counted.
    held = _events(settings, committed, ends, isolation_level="read_uncommitted")
    gone |= {e.review_id for e, at, record in held if erasures.cover(e, at, record.timestamp)}
    return len(gone - {id for id, at in others.items() if at > deletes[id]})


def delete_record(review_id: str, version: bytes) -> Outgoing:
    """A delete with the given version. It names no user."""
    value = msgspec.json.encode({"review_id": review_id, "deleted": True})
    return Outgoing(review_id.encode(), value, headers=[(VERSION_HEADER, version)])


def _events(
    settings: Settings, starts: Mapping[int, int], ends: Mapping[int, int], **options: str
) -> Iterator[tuple[Review | Deletion, bytes, Any]]:
    decode = decoder(Registry(settings.registry_url))
    ranges = [(p, starts.get(p, 0), end) for p, end in ends.items()]
    for record in map(original, read_ranges(settings, settings.topic, ranges, **options)):
        with suppress(InvalidEvent):
            event = decode(record.value, record.key)
            yield event, version_of(event, record), record


def _delete(database: Database, deletes: _Versions) -> None:
    settings = database.settings

    def publish(ids: Collection[str]) -> None:
        if ids:
            write_records(settings, settings.topic, [delete_record(id, deletes[id]) for id in ids])

    publish(deletes)  # First, so that workers finish this if it is interrupted.
    if applied := _store(database, deletes):
        write_records(settings, settings.scored_topic, [(id.encode(), None) for id in applied])
    # A tombstone may have overtaken a newer version. A worker that finds such a delete stale
    # publishes the newer version again.
    publish([id for id, at in _standing(database, applied).items() if at and at > deletes[id]])


def _store(database: Database, deletes: _Versions) -> list[str]:
    """Write deletes to Redis, and return the ids for which it has nothing newer."""
    if not (deletes and (stored := read_rule(database))):
        return list(deletes)
    changes = chunks([Deletion(id) for id in deletes], list(deletes.values()))
    answers = Writer(database, stored.rule).write(changes).biases
    return [id for id, answer in zip(deletes, answers, strict=True) if answer != NONE]


def _stored_reviews(database: Database, user_ids: Iterable[str]) -> set[str]:
    return {id.decode() for user in user_ids for id in Shelf.of_users(database).items_of(user)}


def _standing(database: Database, review_ids: Collection[str]) -> dict[str, bytes | None]:
    records = database.records(review_ids)
    return {id: r.version if r else None for id, r in zip(review_ids, records, strict=True)}


def versions_by(
    database: Database, user_ids: Collection[str], review_ids: Collection[str]
) -> _Versions:
    """The standing versions of those reviews that are live and belong to one of `user_ids`."""
    records = zip(review_ids, database.records(review_ids), strict=True)
    return {id: r.version for id, r in records if r and r.business_id and r.user_id in user_ids}
