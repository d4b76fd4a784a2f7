"""Hand out the reviews topic in batches, and keep track of what has been acknowledged."""

import asyncio
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from confluent_kafka import TopicPartition

from fairstars.settings import Settings
from fairstars.store.writing.offsets import Span
from fairstars.versions import Position
from streams.kafka.fetcher import Consumed, Fetched, Fetcher
from streams.kafka.threads import ClientThread

_BEAT_SECONDS = 0.5
_FETCH_SECONDS, _UNASSIGNED_SECONDS = 0.1, 0.02  # New partitions wait for a fetch to end.
_BACKLOG = 1000
# A batch costs much the same for one record as for dozens, so small ones keep some distance.
_FEW, _PACE_SECONDS, _PATIENCE_SECONDS = 100, 0.009, 0.05

Run = tuple[Span, list[Consumed]]


class Batch(NamedTuple):
    """Runs of records, each from one partition. A run may be empty, and only move its offset.

    A rebalance or a rewind starts a new epoch, and batches of earlier ones are read again.
    """

    runs: list[Run]
    epoch: int
    in_backlog: bool = False  # many more records are waiting

    def take_records(self) -> list[Consumed]:
        """Once only. The batch lives on until it is acknowledged, and need not hold their text."""
        records = [record for _, run in self.runs for record in run]
        for _, run in self.runs:
            run.clear()
        return records


class Source:
    """A Group or a replay gives it partitions, and a Survey tells it what the brokers hold.

    Use it from one event loop.
    """

    def __init__(self, settings: Settings, most_records: int = sys.maxsize) -> None:
        """`most_records` keeps a batch short for a slow model."""
        self.topic = settings.topic
        self.topic_id = ""
        self.epoch = 0
        self.acknowledged: dict[int, int] = {}
        self.ends: Mapping[int, int] = {}
        self.limits: Mapping[int, int] | None = None  # a replay reads no further than these
        self.out_of_range: dict[int, int] = {}  # positions that the brokers do not have
        self.heard_at = 0.0  # when these partitions were last known to be ours
        self.moved_at: dict[int, float] = {}  # when each last advanced, or was at its end
        # For each partition, the offset after the last record read, and that record's leader epoch.
        self.leader_epochs: dict[int, tuple[int, int | None]] = {}
        # The agent sets it after each write, which scoring a small batch sooner would only slow.
        self.stored = asyncio.Event()
        self._delivered: dict[int, int] = {}
        self._positions: dict[int, int] = {}  # past `_delivered` where there was nothing to read
        self._must_seek, self._draining, self._beat_at = True, False, 0.0
        self._next_at, self._most_records = 0.0, most_records
        self._session = settings.session_seconds
        self._fetcher, self._thread = Fetcher(settings), ClientThread("fetcher")

    def close(self) -> None:
        self._thread.close(self._fetcher.close)

    def assign(self, offsets: Mapping[int, int]) -> None:
        """Read these partitions, from these offsets."""
        self._restart(offsets)
        self.moved_at, self._draining = dict.fromkeys(offsets, time.monotonic()), False

    def rewind(self, offsets: Mapping[int, int]) -> None:
        """Read again from `offsets`, or from the first unacknowledged record if that is earlier."""
        self._restart({p: min(at, offsets.get(p, at)) for p, at in self.acknowledged.items()})

    def _restart(self, offsets: Mapping[int, int]) -> None:
        self.epoch += 1
        self.acknowledged, self._delivered = dict(offsets), dict(offsets)
        self._positions, self.out_of_range = dict(offsets), {}
        self._must_seek, self._beat_at = True, 0.0

    def skip_to(self, offsets: Mapping[int, int]) -> None:
        """Go on from these offsets in partitions that were out of range."""
        for partition, offset in offsets.items():
            self.out_of_range.pop(partition, None)
            self.leader_epochs.pop(partition, None)
            self._positions[partition] = max(offset, self._positions[partition])
            self._must_seek = True

    def raise_limits(self, limits: Mapping[int, int]) -> None:
        self.limits, self._must_seek = limits, True

    def _limit(self, partition: int) -> float:
        return float("inf") if self.limits is None else self.limits.get(partition, 0)

    async def poll(self) -> Batch:
        """Wait for records. Twice a second, every partition gets a run even if it has none."""
        while True:
            while self._must_seek:
                self._must_seek = False
                tps = self.topic_partitions(self._readable())
                await self._thread.run(self._fetcher.seek, self.topic_id, tps)
            await self._keep_pace()
            seconds = _FETCH_SECONDS if self._positions else _UNASSIGNED_SECONDS
            fetched = await self._thread.run(self._fetcher.fetch, seconds, self._most_records)
            if self._draining:
                self._must_seek = True
                await asyncio.sleep(_FETCH_SECONDS)
            elif not self._must_seek and (runs := self._runs(fetched)):
                in_backlog = self._undelivered() > _BACKLOG
                count = sum(len(records) for _, records in runs)
                if count >= self._most_records:
                    # A partition may wait minutes behind what others have sent, and is not stuck.
                    self.moved_at = dict.fromkeys(self.moved_at, time.monotonic())
                elif not in_backlog and 0 < count < _FEW:
                    self._next_at = time.monotonic() + _PACE_SECONDS
                    self.stored.clear()
                return Batch(runs, self.epoch, in_backlog)

    async def _keep_pace(self) -> None:
        if not self.stored.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await self.stored.wait()
            self.stored.set()
        if (pause := self._next_at - time.monotonic()) > 0:
            await asyncio.sleep(pause)

    def topic_partitions(
        self, offsets: Mapping[int, int], metadata: str = ""
    ) -> list[TopicPartition]:
        """With a leader epoch, a broker can tell that it has lost and reused an offset."""
        tps = []
        for partition, at in offsets.items():
            read_to, epoch = self.leader_epochs.get(partition, (0, None))
            known = epoch if epoch is not None and 0 < at <= read_to else -1
            tps.append(TopicPartition(self.topic, partition, at, metadata, known))
        return tps

    def _readable(self) -> dict[int, int]:
        return {
            partition: at
            for partition, at in self._positions.items()
            if partition not in self.out_of_range and at < self._limit(partition)
        }

    def _undelivered(self) -> float:
        ends = {p: min(self.ends.get(p, 0), self._limit(p)) for p in self._delivered}
        return sum(max(0, ends[p] - at) for p, at in self._delivered.items())

    def _runs(self, fetched: Fetched) -> list[Run]:
        runs, readable = list[Run](), self._readable()
        for partition, position in readable.items():
            records, limit = fetched.records.get(partition, []), self._limit(partition)
            reached = max(position, records[-1].offset + 1 if records else 0)
            if records:
                self.leader_epochs[partition] = reached, fetched.last[partition].leader_epoch()
            if partition in fetched.out_of_range:
                self.out_of_range[partition] = reached
            else:
                reached = max(reached, fetched.ends.get(partition, 0))
            if reached > limit:
                records, reached = [each for each in records if each.offset < limit], int(limit)
            self._positions[partition] = reached
            if records:
                runs.append((self._advance(partition), records))
        self._must_seek = self._readable().keys() != readable.keys()
        if time.monotonic() >= self._beat_at + _BEAT_SECONDS:
            # Empty runs step over transaction markers, and have Redis checked for losses.
            self._beat_at = time.monotonic()
            runs += [(self._advance(partition), []) for partition in self._positions]
        return runs

    def _advance(self, partition: int) -> Span:
        start, self._delivered[partition] = self._delivered[partition], self._positions[partition]
        return Span(partition, start, self._delivered[partition])

    def acknowledge(self, batch: Batch) -> None:
        """Everything in the batch is stored and published. Acknowledge batches in order."""
        for (partition, start, end), _ in batch.runs if batch.epoch == self.epoch else ():
            self.acknowledged[partition] = end
            if end > start or end >= self.ends.get(partition, 0):
                self.moved_at[partition] = time.monotonic()

    async def drain(self, seconds: float) -> None:
        """Hand out no more until the next `assign`, and wait a while for the batches in hand."""
        self._draining, deadline = True, time.monotonic() + seconds
        while self.acknowledged != self._delivered and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    async def holds(self, epoch: int) -> bool:
        """Whether an epoch's partitions are still ours. After a long pause, it waits to hear."""
        while epoch == self.epoch and time.monotonic() > self.heard_at + self._session:
            await asyncio.sleep(0.01)
        return epoch == self.epoch

    def will_deliver(self, position: Position) -> bool:
        """Whether this member is sure to have the record at `position` still to acknowledge."""
        partition, offset = position
        # After a long pause, these partitions may already belong to another member.
        owner = time.monotonic() - self.heard_at < self._session / 2
        return owner and self.acknowledged.get(partition, offset + 1) <= offset < self._limit(
            partition
        )

    @property
    def lag(self) -> int:
        """Records that the brokers hold in these partitions, and that are not acknowledged."""
        return sum(max(0, self.ends.get(p, 0) - at) for p, at in self.acknowledged.items())
