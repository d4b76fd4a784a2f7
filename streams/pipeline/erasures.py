"""Who has been erased, and which of their reviews that covers.

Each erasure is a record in partition 0 of the reviews topic, so it outlives Redis and needs no
topic or right of its own. Redis has a copy of all that stand before its stored offset, so only
the rest of that partition is ever searched.
"""

import time
from collections.abc import Iterable, Sequence
from hashlib import sha256

import msgspec
from msgspec import Struct

from fairstars.events import Event, Review
from fairstars.identities import canonical_user
from fairstars.kafka.copies import OURS
from fairstars.kafka.raw_io import Outgoing, high_watermarks, write_records
from fairstars.kafka.topic_state import Ledger
from fairstars.moderation import Versioned
from fairstars.store.database import Database
from fairstars.store.progress import stored_offsets
from fairstars.store.writing.offsets import Span
from fairstars.versions import event_time, position

FORMAT = 1
FRESH_SECONDS = 0.5  # A worker's list is no older than this when it takes up a batch.

_PARTITION = 0
_OPENING = OURS + b'"erasure"'
_MERGE_SECONDS = 60  # Notes how far Redis vouches for the list, which keeps a later search short.


class Erasure(Struct, frozen=True, tag_field="fairstars", tag="erasure"):
    """Covers all that a user wrote up to `time` (epoch s), or published before `ends`.

    A purge publishes it again, as `purged`.
    """

    format: int
    user: str
    time: float
    ends: tuple[int, ...]
    topic_id: str  # that `ends` count in
    purged: bool = False

    def covers(self, seconds: float, partition: int, offset: int) -> bool:
        return seconds <= self.time or (
            partition < len(self.ends) and offset < self.ends[partition]
        )


def digest(user_id: str) -> str:
    """What an erasure keeps in place of the id."""
    name = f"erased\0{canonical_user(user_id)}".encode(errors="replace")
    return sha256(name).hexdigest()[:32]


class Erasures:
    """Empty until it is refreshed. Methods that reach a server may raise Unavailable."""

    def __init__(self, database: Database) -> None:
        self.by_user: dict[str, list[Erasure]] = {}
        self._database = database
        self._key = f"{database.settings.redis_prefix}:erasures"
        self._late_key = f"{self._key}:late"
        self._values: set[bytes] = set()
        self._read_to = self._stored = 0
        self._doubts, self._answered = 1, 0  # Counted, as a refresh may run in another thread.
        self._topic_id: str | None = None
        self._met_late = False
        self._reached: dict[int, int] = {}
        self._refreshed_at = self._merged_at = -1e9

    def of(self, user_id: str | None) -> Sequence[Erasure]:
        return self.by_user.get(digest(user_id), ()) if user_id else ()

    def cover(self, review: Event, version: bytes, timestamp_ms: int) -> bool:
        """Whether this version of a review, from a record with this timestamp, is erased."""
        if not (isinstance(review, Review) and (theirs := self.of(review.user_id))):
            return False
        # History that is dated ahead would seem newer each time that it was loaded.
        stated = review.updated_at or review.created_at or 0
        seconds = 0 if review.backfill and stated * 1000 > timestamp_ms else event_time(version)
        seconds = min(seconds, stated or seconds)  # A change stream's versions are its records'.
        covered = any(erasure.covers(seconds, *position(version)) for erasure in theirs)
        self._met_late |= covered and not _waiting(theirs)
        return covered

    def redacted(self, versioned: Versioned) -> Versioned:
        """A decision, without its user's id if they have been erased since. It still holds."""
        at, decision = versioned
        if any(each.covers(event_time(at), *position(at)) for each in self.of(decision.user_id)):
            return at, decision.anonymous()
        return versioned

    def waiting(self) -> list[Erasure]:
        """Those that no purge has followed."""
        return [erasure for theirs in self.by_user.values() for erasure in _waiting(theirs)]

    def late(self) -> int:
        """How often workers have met erased reviews that were published again after a purge."""
        return max(0, int(self._database.ask("GET", self._late_key) or 0))

    def forget_late(self, count: int) -> None:
        if count and self._database.ask("DECRBY", self._late_key, count) <= 0:
            self._database.ask("DEL", self._late_key)

    def publish(self, erasures: Iterable[Erasure]) -> None:
        settings, values = self._database.settings, list(map(msgspec.json.encode, erasures))
        # No two share a key, in case the topic is compacted.
        keys = (b"fairstars:erasure:" + sha256(value).hexdigest().encode() for value in values)
        records = [Outgoing(k, v, partition=_PARTITION) for k, v in zip(keys, values, strict=True)]
        write_records(settings, settings.topic, records)
        for value in values:
            self.note(value)

    def note(self, value: bytes | None) -> bool:
        """Whether a record's value is an erasure. If so, Redis has it once this returns."""
        if value is None or not self._learn(value):
            return False
        self._database.ask("SADD", self._key, value)
        return True

    def due(self, spans: Iterable[Span]) -> bool:
        """Whether to refresh before a batch with these spans is scored."""
        for partition, start, end in spans:
            # Going back, or taking over a partition, may be the start of a replay.
            self._doubts += start < self._reached.get(partition, start + 1)
            self._reached[partition] = end
        stale = time.monotonic() > self._refreshed_at + FRESH_SECONDS
        return stale or self._doubts > self._answered

    def refresh(self) -> None:
        """Learn of every erasure so far. As a rule, this is one Redis command."""
        now, doubts = time.monotonic(), self._doubts
        in_doubt = doubts > self._answered
        if self._met_late:
            self._database.ask("INCR", self._late_key)
            self._met_late = False
        changed = self._database.ask("SCARD", self._key) != len(self._values)
        if changed or in_doubt or now > self._merged_at + _MERGE_SECONDS:
            stored = _stored_offset(self._database)
            in_redis = self.load()
            if in_doubt or self._values - in_redis or stored < self._stored:
                self._search(max(stored, self._read_to))
            if lacking := self._values - in_redis:
                self._database.ask("SADD", self._key, *lacking)
            self._read_to, self._stored = max(stored, self._read_to), stored
            self._answered, self._merged_at = doubts, now
        self._refreshed_at = now

    def load(self) -> set[bytes]:
        """Learn those that Redis has, and return them."""
        values = set(self._database.ask("SMEMBERS", self._key))
        if (topic_id := Ledger(self._database).noted_topic_id()) != self._topic_id:
            self._topic_id, by_user = topic_id, dict[str, list[Erasure]]()
            for value in list(self._values):
                self._add(msgspec.json.decode(value, type=Erasure), by_user)
            self.by_user = by_user
        for value in values - self._values:
            self._learn(value)
        return values

    def _search(self, start: int) -> None:
        from streams.kafka.scanning import scan  # `status` reads erasures with the base install.

        settings = self._database.settings
        end = high_watermarks(settings, settings.topic, [_PARTITION])[_PARTITION]
        start = start if start <= end else 0  # The topic has been made anew.
        # An erasure is in no transaction, but it may stand behind an open one.
        for record in scan(settings, _PARTITION, start, end):
            if record.value and record.value.startswith(_OPENING):
                self._learn(record.value)
        self._read_to = end

    def _learn(self, value: bytes) -> bool:
        if not value.startswith(_OPENING):
            return False
        if value in self._values:
            return True
        try:
            erasure = msgspec.json.decode(value, type=Erasure)
        except (ValueError, RecursionError):
            return False
        if erasure.format != FORMAT:
            return False
        self._values.add(value)
        self._add(erasure, self.by_user)
        return True

    def _add(self, erasure: Erasure, by_user: dict[str, list[Erasure]]) -> None:
        if self._topic_id not in (None, erasure.topic_id):  # New records have taken its offsets.
            erasure = msgspec.structs.replace(erasure, ends=())
        by_user.setdefault(erasure.user, []).append(erasure)


def _waiting(theirs: Sequence[Erasure]) -> list[Erasure]:
    purged = {erasure.time for erasure in theirs if erasure.purged}
    return [erasure for erasure in theirs if erasure.time not in purged]


def _stored_offset(database: Database) -> int:
    return stored_offsets(database, [_PARTITION])[_PARTITION]
