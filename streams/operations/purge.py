"""Remove the bytes of erased reviews from every topic, and check that none can be read."""

import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.identities import canonical_user
from fairstars.kafka.copies import original
from fairstars.kafka.raw_io import Outgoing, high_watermarks, read_ranges, write_records
from fairstars.kafka.topics import Topics, open_topics
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.versions import Position, event_time, position
from streams.operations.erase import versions_by
from streams.operations.redaction import Redaction
from streams.operations.rewriting import Edit, Rewrite
from streams.operations.topic_configs import TopicConfigs
from streams.pipeline.erasures import Erasures

_COMPACT_NOW = {"min.compaction.lag.ms": "0", "max.compaction.lag.ms": "1000"}
_COMPACTION_SECONDS = 900
_LOOK_SECONDS = 2


class _Scored(msgspec.Struct):
    review_id: str
    user_id: str | None


def purge(settings: Settings, say: Callable[[str], object], skip_unreadable: bool = False) -> int:
    """Returns how many erasures waited. Safe beside live traffic, and to repeat after a failure."""
    database = Database(settings)
    erasures = Erasures(database)
    with open_topics(settings) as topics:
        run = _Purge(topics, database, erasures, say)
        for topic in (settings.topic, settings.scored_topic, settings.dead_topic):
            topics.ends(topic)  # Names a missing topic.
            run.configs.restore(topic)
        erasures.refresh()
        waiting, late = erasures.waiting(), erasures.late()
        redaction = Redaction(settings, erasures)
        if erasures.by_user:
            # Letters go first, as one that was cut short is judged by its event; and again
            # afterwards, for those that workers have written meanwhile.
            run.rewrite(settings.dead_topic, redaction.of_letter)
            run.rewrite(settings.topic, redaction.of_event)
            run.rewrite(settings.dead_topic, redaction.of_letter)
            run.compact()
    if redaction.unreadable and not skip_unreadable:
        partition, offset = min(redaction.unreadable)
        raise FairstarsError(
            f"{len(redaction.unreadable):,} records in the Confluent wire format, the first at "
            f"{partition}:{offset}, cannot be read, and may be an erased person's. All else is "
            "purged. Check FAIRSTARS_REGISTRY_URL, or keep them with --skip-unreadable"
        )
    if waiting:
        erasures.publish(replace(erasure, purged=True) for erasure in waiting)
    erasures.forget_late(late)
    return len(waiting)


class _Purge:
    def __init__(
        self, topics: Topics, database: Database, erasures: Erasures, say: Callable[[str], object]
    ) -> None:
        self.configs = TopicConfigs(topics, database)
        self._topics, self._settings, self._database = topics, topics.settings, database
        self._erasures, self._say = erasures, say

    def rewrite(self, topic: str, edit: Edit) -> None:
        def tainted(partition: int) -> bool:
            records = map(original, self._everything(topic, partition))
            return any(edit(record) is not record for record in records)

        for partition in filter(tainted, self._topics.partitions(topic)):
            if self.configs.compacted(topic):
                raise FairstarsError(
                    f"{topic} is compacted, so a copied record could displace a newer one: set "
                    "cleanup.policy=delete and retention.ms=-1 on it, and run this again"
                )
            self._say(f"Rewriting partition {partition} of {topic}.")
            attempt = Rewrite(self._topics, self.configs, topic, partition)
            attempt.run(edit, marked=topic == self._settings.topic)
            if tainted(partition):
                raise FairstarsError(
                    f"an erased person's reviews are still arriving in {topic}: stop their "
                    "publisher, and run this again"
                )

    def compact(self) -> None:
        """The scored topic's order rests on its keys, so the brokers remove its records."""
        topic = self._settings.scored_topic
        left = {at for p in self._topics.partitions(topic) for at in self._supersede(p)}
        if not left:
            return
        if not self.configs.compacted(topic):
            raise FairstarsError(f"set cleanup.policy=compact on {topic}, and run this again")
        self._say(f"Waiting for the brokers to compact {topic}.")
        deadline, nobody = time.monotonic() + _COMPACTION_SECONDS, uuid.uuid4().hex.encode()
        with self.configs.changed(topic, _COMPACT_NOW):
            while left:
                if time.monotonic() > deadline:
                    raise FairstarsError(
                        f"the brokers have not compacted {topic} in {_COMPACTION_SECONDS} s: check "
                        "their log cleaner, and run this again"
                    )
                time.sleep(_LOOK_SECONDS)
                # A partition's last file is never compacted, and only a new record closes it.
                nudges = [Outgoing(nobody, None, partition=p) for p in {p for p, _ in left}]
                write_records(self._settings, topic, nudges)
                ranges = [(partition, offset, offset + 1) for partition, offset in sorted(left)]
                records = read_ranges(self._settings, topic, ranges)
                left = {Position(record.partition, record.offset) for record in records}

    def _supersede(self, partition: int) -> set[Position]:
        """See that each scored event of an erased review has a later record, and return them."""
        topic, doomed, last = self._settings.scored_topic, set[Position](), dict[bytes, Any]()
        for record in self._everything(topic, partition):
            if earlier := last.pop(record.key, None):
                doomed.add(Position(partition, earlier[0].offset))
            try:
                event = msgspec.json.decode(record.value or b"", type=_Scored)
            except (ValueError, RecursionError):
                continue
            if self._erasures.of(event.user_id):
                last[record.key] = record, event
        # An erase was interrupted, or its tombstone went to a partition that was added since.
        if stale := [record for record, event in last.values() if self._erased(record, event)]:
            tombstones = [Outgoing(record.key, None, partition=partition) for record in stale]
            write_records(self._settings, topic, tombstones)
        return doomed | {Position(partition, record.offset) for record in stale}

    def _erased(self, record: Any, event: _Scored) -> bool:
        user, id = event.user_id or "", event.review_id
        theirs = self._erasures.of(user)
        if version := versions_by(self._database, canonical_user(user), [id]).get(id):
            return any(each.covers(event_time(version), *position(version)) for each in theirs)
        return any(record.timestamp / 1000 <= each.time for each in theirs)

    def _everything(self, topic: str, partition: int) -> Iterator[Any]:
        """All that any consumer could read, aborted records included."""
        end = high_watermarks(self._settings, topic, [partition])[partition]
        ranges = [(partition, self._topics.starts(topic)[partition], end)]
        return read_ranges(self._settings, topic, ranges, isolation_level="read_uncommitted")
