"""A look at the end of the scored topic, at a cost that does not grow with its rate."""

import time
from collections import deque
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from kafka import KafkaConsumer, TopicPartition
from msgspec import Meta, Struct

from fairstars.events import ScoredReview
from fairstars.kafka.topics import Topics

SHOWN = 10
# A fetch brings a whole batch of up to a thousand records, however few are wanted.
_BUSY_PARTITIONS_A_LOOK = 2
_PAST_DELETES = 500  # records to read where the last few are tombstones, as after an erasure
_decode = msgspec.json.Decoder(ScoredReview).decode


class Live(Struct):
    """The stream just now. `reviews` is a sample of the latest, newest first."""

    reviews: list[ScoredReview]
    rate: Annotated[
        float | None, Meta(description="Scored events a second; null until it is measured.")
    ]
    lag: Annotated[int, Meta(description="Published events that no worker has acknowledged.")]


class Sampler:
    """Rate and lag come from offsets alone. Only the last records of a partition are read."""

    def __init__(self, topics: Topics, consumer: KafkaConsumer) -> None:
        self._topics, self._consumer = topics, consumer
        self._totals: deque[tuple[float, int]] = deque(maxlen=4)
        self._read_to: dict[int, int] = {}
        self._tails: dict[int, list[Any]] = {}

    def look(self) -> Live:
        settings = self._topics.settings
        if not self._topics.partitions(settings.scored_topic):
            waiting = self._topics.partitions(settings.topic)
            return Live([], 0.0, self._topics.lag(settings.group) if waiting else 0)
        ends = self._topics.ends(settings.scored_topic)
        rate = self._rate(sum(ends.values()))
        self._catch_up(ends)
        return Live(self._latest(), rate, self._topics.lag(settings.group))

    def _rate(self, total: int) -> float | None:
        now = time.monotonic()
        self._totals.append((now, total))
        then, before = self._totals[0]
        return round(max(0, total - before) / (now - then), 1) if now > then else None

    def _catch_up(self, ends: dict[int, int]) -> None:
        new = {p: end - self._read_to.get(p, 0) for p, end in ends.items()}
        moved = sorted(filter(new.get, new), key=new.__getitem__, reverse=True)
        busy = [p for p in moved if p in self._read_to and new[p] > SHOWN]
        # What was read before may have been edited or deleted since.
        self._tails |= {partition: [] for partition in moved}
        chosen = set(moved) - set(busy[_BUSY_PARTITIONS_A_LOOK:])
        self._read_tails({p: ends[p] for p in chosen}, SHOWN)
        if len(self._latest()) < SHOWN:
            deleting = (p for p in chosen if any(r.value is None for r in self._tails[p]))
            self._read_tails({p: ends[p] for p in deleting}, _PAST_DELETES)

    def _read_tails(self, ends: dict[int, int], length: int) -> None:
        if not ends:
            return
        consumer, deadline = self._consumer, time.monotonic() + 2
        topic = self._topics.settings.scored_topic
        unfinished: dict[TopicPartition, list[Any]] = {TopicPartition(topic, p): [] for p in ends}
        consumer.assign(list(unfinished))
        for each in unfinished:
            consumer.seek(each, max(0, ends[each.partition] - length))
        while unfinished and time.monotonic() < deadline:
            for each, records in consumer.poll(100, max_records=length).items():
                unfinished[each] += records
            for each in list(unfinished):
                # Half a tail could show a review whose tombstone is in the other half.
                if (consumer.position(each, 100) or 0) >= (end := ends[each.partition]):
                    self._tails[each.partition] = unfinished.pop(each)
                    self._read_to[each.partition] = end
                    consumer.pause(each)
        consumer.unsubscribe()

    def _latest(self) -> list[ScoredReview]:
        standing = {record.key: record for tail in self._tails.values() for record in tail}
        reviews = []
        for record in sorted(standing.values(), key=lambda r: (-r.timestamp, -r.offset)):
            # Neither a tombstone nor another program's record is a review.
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                reviews.append(_decode(record.value or b""))
            if len(reviews) == SHOWN:
                break
        return reviews
