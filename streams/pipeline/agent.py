"""The stream's one job: decode, score, store, publish, acknowledge."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fairstars.kafka.raw_io import read_positions
from fairstars.settings import Settings
from fairstars.store.writing.offsets import LostWrites, Span
from fairstars.store.writing.writer import Writer, Written
from streams import metrics
from streams.kafka.sink import Sink
from streams.kafka.source import Batch, Source
from streams.pipeline.batching import Batcher, ScoredBatch
from streams.pipeline.dead_letters import DeadLetters
from streams.pipeline.observing import observe
from streams.pipeline.scale_guard import WrongScale, withdraw
from streams.pipeline.scoring import Decoded, Outputs, Scored, Scorer
from streams.retry import retry, retry_async

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

Delivery = tuple[Batch, Callable[[], object]]
_Storing = tuple[list[ScoredBatch], Scored, asyncio.Future[Written]]
_Published = tuple[list[Callable[[], object]], Written]

_PUBLISHED_QUEUED = 16
_ACKNOWLEDGE_SECONDS = 0.05  # One check of the order then serves several small batches.


class Agent:
    """Waits out outages in place. Any other error ends `process`, with the batch unacknowledged."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        scorer: Scorer,
        writer: Writer,
        sink: Sink,
        dead_letters: DeadLetters | None,
    ) -> None:
        self.stopping = threading.Event()
        self.progressed_at = time.monotonic()
        self._settings = settings
        self._source = source
        self._scorer = scorer
        self._writer = writer
        self._sink = sink
        self._dead_letters = dead_letters
        self._batcher = Batcher()
        # One thread keeps the writes in order, while this one scores the next batch.
        self._redis_thread = ThreadPoolExecutor(1, "store")

    async def process(self, deliveries: AsyncIterable[Delivery]) -> None:
        """Four tasks pass batches along in order, so that no server waits for another."""
        storing: asyncio.Queue[_Storing] = asyncio.Queue(1)
        published: asyncio.Queue[_Published] = asyncio.Queue(_PUBLISHED_QUEUED)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._store(storing))
            tasks.create_task(self._publish(storing, published))
            tasks.create_task(self._acknowledge(published))
            # The first search may be long, and the group has yet to give out its partitions.
            await self._aside(self._scorer.erasures.refresh)
            async for batch, acknowledge in deliveries:
                if batch.epoch == self._source.epoch:
                    spans = [span for span, _ in batch.runs]
                    times = [run[0].timestamp for _, run in batch.runs if run]
                    scored = await self._score(batch.take_records(), spans)  # 1. decode, 2. score
                    await self._batcher.put(
                        ScoredBatch(
                            scored, spans, batch.epoch, batch.in_backlog, times, acknowledge
                        )
                    )

    async def _store(self, storing: asyncio.Queue[_Storing]) -> None:
        while True:
            batches = await self._batcher.take()
            scored = Scored.joined([batch.scored for batch in batches])
            spans = [span for batch in batches for span in batch.spans]
            stored = self._in_redis(self._writer.write, scored.changes, spans)  # 3. store
            await asyncio.wait([stored])
            self._source.stored.set()
            await storing.put((batches, scored, stored))
            del batches, scored

    async def _publish(
        self, storing: asyncio.Queue[_Storing], published: asyncio.Queue[_Published]
    ) -> None:
        while True:
            batches, scored, stored = await storing.get()
            try:
                written = await stored
            except LostWrites:
                await self._replay_losses(batches[0].epoch)
                continue
            # Their next reader publishes these, and may have gone on to newer versions by now.
            if not await self._source.holds(batches[0].epoch):
                continue
            outputs = Outputs(scored, written.biases)
            await self._sink.send(self._settings.scored_topic, outputs)  # 4. publish
            if scored.refused and self._dead_letters:
                await self._dead_letters.publish(scored.refused)
            observe([at for batch in batches for at in batch.timestamps], scored, written)
            await published.put(([batch.acknowledge for batch in batches], written))

    async def _acknowledge(self, published: asyncio.Queue[_Published]) -> None:
        while True:
            done = await _all_waiting(published)
            await self._restore_order([written for _, written in done if written.biases])
            for acknowledges, _ in done:
                for acknowledge in acknowledges:
                    acknowledge()  # 5. acknowledge
            self.progressed_at = time.monotonic()
            await asyncio.sleep(_ACKNOWLEDGE_SECONDS)

    async def _score(self, records: Sequence[Any], spans: Sequence[Span] = ()) -> Scored:
        if self._scorer.erasures.due(spans):
            await self._aside(self._scorer.erasures.refresh)

        async def attempt() -> Decoded:
            return self._scorer.decode(records)

        decoded = await retry_async(attempt)
        try:
            if self._scorer.scale.due():
                await self._aside(self._scorer.scale.check)
            if decoded.lacking or decoded.off_scale:
                if spans:  # The store's thread then comes to this after every earlier write.
                    await self._batcher.flush()
                await self._in_redis(self._scorer.complete, decoded, records)
        except WrongScale:
            if spans:
                await self._batcher.flush()
            await self._in_redis(withdraw, self._writer)
            raise
        if self._scorer.is_slow:  # This loop also keeps the group's membership, and hears signals.
            return await asyncio.to_thread(self._scorer.score, decoded)
        return self._scorer.score(decoded)

    def _in_redis(self, call: Callable[..., _Result], *arguments: Any) -> "asyncio.Future[_Result]":
        return asyncio.get_running_loop().run_in_executor(
            self._redis_thread, retry, lambda: call(*arguments), self.stopping
        )

    async def _aside(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        """For reads, which need not queue behind the next batch's writes."""
        return await asyncio.to_thread(retry, lambda: call(*arguments), self.stopping)

    async def _replay_losses(self, epoch: int) -> None:
        offsets = await self._in_redis(self._writer.offsets.stored, list(self._source.acknowledged))
        if epoch == self._source.epoch:
            log.warning("Redis has lost writes; replaying them", extra={"offsets": offsets})
            metrics.REPLAYS.inc()
            self._source.rewind(offsets)

    async def _restore_order(self, writes: Sequence[Written]) -> None:
        """See that each review's newest version is also its last scored event.

        Another worker may publish a newer version just before this one publishes an older. So
        whoever finds its version replaced publishes the newer one again.
        """
        in_order = True  # This worker's own later records were published after these.
        while writes and (positions := await self._aside(self._writer.overtaken, writes)):
            newer = [at for at in positions if not (in_order and self._source.will_deliver(at))]
            records = await self._aside(read_positions, self._settings, newer)
            if not records:
                return
            scored = await self._score(list(records.values()))
            written = await self._in_redis(self._writer.write, scored.changes)
            await self._sink.send(self._settings.scored_topic, Outputs(scored, written.biases))
            writes, in_order = [written], False


async def _all_waiting(queue: asyncio.Queue[_Result]) -> list[_Result]:
    """At least one item. A step costs much the same for one small batch as for several."""
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
