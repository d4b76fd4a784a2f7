"""Follow scored reviews, or rating changes."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from heapq import nlargest
from typing import Any, NamedTuple, Self

import msgspec
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import CommitFailedError, RebalanceInProgressError

from fairstars.errors import FairstarsError
from fairstars.events import Deletion, RatingEvent, ScoredReview, Unrated
from fairstars.kafka.connection import kafka_errors
from fairstars.kafka.raw_io import open_consumer, read_ranges
from fairstars.kafka.topics import open_topics
from fairstars.settings import Settings

_TURN_SECONDS = 1  # A group commits and polls this often, however slowly events are handled.


class Output(NamedTuple):
    """A topic that workers write: its events, and what stands for a tombstone's key."""

    topic: str
    kind: Any
    tombstone: Callable[[str], Any]

    @classmethod
    def scored(cls, settings: Settings) -> Self:
        return cls(settings.scored_topic, ScoredReview, Deletion)

    @classmethod
    def ratings(cls, settings: Settings) -> Self:
        return cls(settings.feed_topic, RatingEvent, Unrated)

    def event(self, record: Any) -> Any:
        try:
            if record.value is None:
                return self.tombstone(record.key.decode())
            return msgspec.json.decode(record.value, type=self.kind)
        except msgspec.DecodeError as error:
            raise FairstarsError(f"the topic {self.topic} holds something else: {error}") from None


class Feed:
    """See `Client.scored`. Where it starts is fixed once it is made."""

    def __init__(
        self,
        settings: Settings,
        output: Output,
        from_start: bool = False,
        last: int = 0,
        group: str | None = None,
        timeout: float | None = None,
    ) -> None:
        offsets = _starting_offsets(settings, output.topic, from_start, last, group)
        self._output = output
        self._settings, self._group, self._timeout = settings, group, timeout
        self._handled: dict[TopicPartition, int] = {}
        self._uncommitted: dict[TopicPartition, int] = {}
        self._unread: dict[TopicPartition, int] = {}
        self._quiet_since: float | None = None
        self._open = ExitStack()
        self._consumer = self._open.enter_context(
            open_consumer(settings, group_id=group, session_timeout_ms=10_000)
        )
        if group:
            self._consumer.subscribe([output.topic])
            # A leader that joins before it knows the partitions assigns none, and never retries.
            self._consumer.partitions_for_topic(output.topic)
        else:
            self._consumer.assign(list(offsets))
            for tp, offset in offsets.items():
                self._consumer.seek(tp, offset)

    def events(self) -> Generator[Any, None, None]:
        with closing(self):
            while (events := self.poll()) is not None:
                yield from events

    def poll(self) -> Iterator[Any] | None:
        """The events of the next moment, or None once the timeout has passed with none."""
        if self._handled or self._quiet_since is None:
            self._quiet_since = time.monotonic()
        with kafka_errors(self._settings):
            self._commit()
            for tp in self._unread.keys() & self._consumer.assignment():
                self._consumer.seek(tp, self._unread[tp])
            self._unread = {}
            fetched = self._consumer.poll(100, max_records=500)
        quiet = time.monotonic() - self._quiet_since
        if not fetched and self._timeout is not None and quiet > self._timeout:
            return None
        return self._hand_over(fetched)

    def _hand_over(self, fetched: dict[TopicPartition, Any]) -> Iterator[Any]:
        turn_ends = time.monotonic() + _TURN_SECONDS
        for tp, records in fetched.items():
            for record in records:
                if self._group and self._handled and time.monotonic() > turn_ends:
                    self._unread[tp] = record.offset
                    break
                if record.offset >= self._uncommitted.get(tp, 0):
                    yield self._output.event(record)
                self._handled[tp] = record.offset + 1

    def _commit(self) -> None:
        handled, self._handled = self._handled, {}
        if self._group and handled:
            offsets = {tp: OffsetAndMetadata(at) for tp, at in handled.items()}
            try:
                self._consumer.commit(offsets, timeout_ms=10_000)
            except (CommitFailedError, RebalanceInProgressError):
                # The partitions' next owner reads these again. If that is this member, it must
                # step over them, or one event that outlasts its membership would repeat for ever.
                for tp, at in handled.items():
                    self._uncommitted[tp] = max(at, self._uncommitted.get(tp, 0))

    def close(self) -> None:
        with self._open:
            self._commit()


def _starting_offsets(
    settings: Settings, topic: str, from_start: bool, last: int, group: str | None
) -> dict[TopicPartition, int]:
    with open_topics(settings) as topics:
        if not topics.partitions(topic):
            topics.ensure()
            topics.ensure_feed()
        starts = topics.starts(topic)
        if not from_start:
            starts = {p: max(starts[p], end - last) for p, end in topics.ends(topic).items()}
        offsets = {TopicPartition(topic, partition): at for partition, at in starts.items()}
        # Otherwise a group reads from the start wherever it has no offset. One whose offsets have
        # expired looks like a new one, and must not skip its backlog.
        if group and last and not topics.group_offsets(group):
            first = {tp: OffsetAndMetadata(at) for tp, at in offsets.items()}
            topics.admin.alter_group_offsets(group, first)
    return offsets


def latest(settings: Settings, output: Output, limit: int) -> list[Any]:
    """The last events to have been published, the newest first. It creates nothing."""
    with open_topics(settings) as topics:
        starts, ends = topics.starts(output.topic), topics.ends(output.topic)
    ranges = [(p, max(starts[p], end - limit), end) for p, end in ends.items()]
    records = read_ranges(settings, output.topic, ranges)
    return list(map(output.event, nlargest(limit, records, lambda r: (r.timestamp, r.offset))))
