"""Read the reviews topic in batches, and commit only what has been acknowledged."""

import asyncio
import functools
import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError
from fairstars.store.script import MESSAGES_PER_CALL
from fairstars.store.writer import Span

from fairstars.kafka import connection
from fairstars.settings import Settings
from fairstars.versions import Position

log = logging.getLogger(__name__)

_BATCH_RECORDS = 2000
_BATCH_BYTES = 4_000_000
_BEAT_SECONDS = 0.5
_SILENT_SESSIONS = 3


Run = tuple[Span, list[ConsumerRecord]]


class Batch(NamedTuple):
    """Runs of records, each from one partition. A run may be empty, and only move its offset.

    A rebalance or a rewind starts a new epoch, and batches of earlier ones are read again.
    """

    runs: list[Run]
    epoch: int


class Source(ConsumerRebalanceListener):
    """One member of a consumer group. Use it from one event loop."""

    def __init__(self, settings: Settings, group: str) -> None:
        self.topic = settings.topic
        self.epoch = 0
        self.acknowledged: dict[int, int] = {}
        self.limits: Mapping[int, int] | None = None  # a replay reads no further than these
        self.heard_at = time.monotonic()
        self.lag = 0  # records of this member's partitions that are not yet acknowledged
        self._delivered: dict[int, int] = {}
        self._unplaced: list[TopicPartition] = []
        self._joined = False
        self._committed: dict[TopicPartition, int] = {}
        self._beat_at = 0.0
        self._session = settings.session_seconds
        session_ms = int(settings.session_seconds * 1000)
        self._new_consumer = functools.partial(
            AIOKafkaConsumer,
            **connection(settings),
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_bytes=16_000_000,
            fetch_max_wait_ms=250,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            rebalance_timeout_ms=session_ms,
            request_timeout_ms=session_ms + 5000,
            metadata_max_age_ms=30_000,
        )
        self._consumer = self._new_consumer()
        self._renewed_at = self.heard_at

    async def start(self, partitions: Iterable[int] | None = None) -> None:
        """Share the topic with the group's other members, or take the given partitions."""
        await self._consumer.start()
        if partitions is None:
            self._consumer.subscribe([self.topic], listener=self)
        else:
            places = [self._place(partition) for partition in partitions]
            self._consumer.assign(places)
            await self.on_partitions_assigned(places)

    async def stop(self) -> None:
        await self.commit()
        await self._consumer.stop()

    async def _renew_if_silent(self) -> None:
        """After a broker's crash, aiokafka can go on fetching yet never rejoin its group."""
        silent = time.monotonic() - max(self.heard_at, self._renewed_at)
        if self.limits is not None or silent < _SILENT_SESSIONS * self._session:
            return
        self._renewed_at, spare = time.monotonic(), self._new_consumer()
        with suppress(KafkaError):
            await spare.start()
            log.warning("the consumer group has gone silent; joining it anew")
            spare, self._consumer = self._consumer, spare
            spare.unsubscribe()
            self._restart({})
            self._unplaced, self._joined = [], False
            self._consumer.subscribe([self.topic], listener=self)
        with suppress(TimeoutError, KafkaError):
            async with asyncio.timeout(2):
                await spare.stop()

    def _place(self, partition: int) -> TopicPartition:
        return TopicPartition(self.topic, partition)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self.drain(2)
        await self.commit()
        self._restart({})
        self._unplaced, self._joined = [], False

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._restart({})
        self._unplaced, self._joined = sorted(assigned), True
        log.info("partitions assigned", extra={"partitions": [p for _, p in self._unplaced]})

    def _restart(self, offsets: Mapping[int, int]) -> None:
        self.epoch += 1
        self.acknowledged, self._delivered, self._beat_at = dict(offsets), dict(offsets), 0.0
        for partition, offset in offsets.items():
            self._consumer.seek(self._place(partition), offset)

    async def _resume_from_commits(self) -> None:
        epoch, places = self.epoch, self._unplaced
        try:
            async with asyncio.timeout(self._session):
                committed = await asyncio.gather(*map(self._consumer.committed, places))
        except TimeoutError:
            return
        except KafkaError as error:
            if not error.retriable:
                raise
            await asyncio.sleep(0.2)
            return
        if epoch == self.epoch and set(places) == self._consumer.assignment():
            self._restart({p: at or 0 for (_, p), at in zip(places, committed, strict=True)})
            self._unplaced = []

    def rewind(self, offsets: Mapping[int, int]) -> None:
        """Read again from `offsets`, or from the first unacknowledged record if that is earlier."""
        self._restart({p: min(at, offsets.get(p, at)) for p, at in self.acknowledged.items()})

    async def poll(self) -> Batch:
        """Wait for records. Twice a second, every partition gets a run even if it has none."""
        while True:
            await self._renew_if_silent()
            if self._unplaced:
                await self._resume_from_commits()
                continue
            epoch = self.epoch
            if runs := await self._fetch() or await self._beat():
                if epoch == self.epoch:
                    return Batch(runs, epoch)
                # Records were taken from the consumer for an epoch that has ended.
                self.rewind({})

    async def _fetch(self) -> list[Run]:
        runs: list[Run] = []
        count = size = 0
        wait_ms = max(0.0, self._beat_at + _BEAT_SECONDS - time.monotonic()) * 1000
        while count < _BATCH_RECORDS and size < _BATCH_BYTES:
            try:
                async with asyncio.timeout(2):  # Its own timeout does not cover a rebalance.
                    fetched = await self._consumer.getmany(
                        timeout_ms=0 if runs else wait_ms, max_records=MESSAGES_PER_CALL
                    )
            except TimeoutError:
                break
            for place, records in fetched.items():
                if records := self._within_limit(place, records):
                    runs.append((self._advance(place, records[-1].offset + 1), records))
                    count += len(records)
                    size += sum([record.serialized_value_size for record in records])
            if not fetched or self._unplaced:
                break
        return runs + await self._beat() if runs else runs

    def _within_limit(self, place: TopicPartition, records: list[ConsumerRecord]) -> list:
        if place.partition not in self._delivered:
            return []
        if self.limits is None or records[-1].offset < (limit := self.limits[place.partition]):
            return records
        self._consumer.seek(place, max(limit, self._delivered[place.partition]))
        self._consumer.pause(place)
        return [record for record in records if record.offset < limit]

    def raise_limits(self, limits: Mapping[int, int]) -> None:
        self.limits = limits
        self._consumer.resume(*self._consumer.paused())

    def _advance(self, place: TopicPartition, end: int) -> Span:
        start, self._delivered[place.partition] = self._delivered[place.partition], end
        return Span(place.partition, min(start, end), end)

    async def _beat(self) -> list[Run]:
        """Empty runs. They step over transaction markers, and have Redis checked for losses."""
        if time.monotonic() < self._beat_at + _BEAT_SECONDS:
            return []
        self._beat_at, epoch = time.monotonic(), self.epoch
        runs: list[Run] = []
        for place in map(self._place, list(self._delivered)):
            end = self._delivered[place.partition]
            with suppress(TimeoutError, IllegalStateError):
                async with asyncio.timeout(0.05):
                    end = await self._consumer.position(place)
            if epoch != self.epoch:
                break
            runs.append((self._advance(place, end), []))
        return runs

    def acknowledge(self, batch: Batch) -> None:
        """Everything in the batch is stored and published. Acknowledge batches in order."""
        if batch.epoch == self.epoch:
            self.acknowledged.update((span.partition, span.end) for span, _ in batch.runs)
            self.lag = self._measure_lag()

    async def drain(self, seconds: float) -> None:
        """Wait a while for the batches in hand to be acknowledged."""
        deadline = time.monotonic() + seconds
        while self.acknowledged != self._delivered and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    async def commit(self) -> None:
        """A commit that fails only means that some records are read again."""
        offsets = {self._place(partition): at for partition, at in self.acknowledged.items()}
        self.lag = self._measure_lag()
        # An unchanged commit still shows that Kafka answers.
        now = time.monotonic()
        fresh = now < self.heard_at + min(3, self._session / 4)
        if not self._joined or self._unplaced or (fresh and offsets == self._committed):
            return
        try:
            if offsets:
                async with asyncio.timeout(2):
                    await self._consumer.commit(offsets)
            self._committed, self.heard_at = offsets, now
        except (TimeoutError, CommitFailedError, IllegalStateError) as error:
            log.debug("commit skipped: %r", error)
        except KafkaError as error:
            log.warning("commit failed", extra={"cause": repr(error)})

    def will_deliver(self, position: Position) -> bool:
        """Whether this member is sure to have the record at `position` still to acknowledge."""
        partition, offset = position
        within = self.limits is None or offset < self.limits.get(partition, 0)
        # After a long pause, these partitions may already belong to another member.
        owner = time.monotonic() - self.heard_at < self._session / 2
        return owner and within and offset >= self.acknowledged.get(partition, offset + 1)

    def _measure_lag(self) -> int:
        ends = {
            p.partition: self._consumer.last_stable_offset(p) for p in self._consumer.assignment()
        }
        return sum(max(0, (ends.get(p) or 0) - at) for p, at in self.acknowledged.items())
