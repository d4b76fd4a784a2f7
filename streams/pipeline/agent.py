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
from streams.kafka.sink import Record, Sink
from streams.kafka.source import Batch, Source
from streams.pipeline.dead_letters import DeadLetters
from streams.pipeline.observing import observe
from streams.pipeline.scale_guard import WrongScale, withdraw
from streams.pipeline.scoring import Decoded, Scored, Scorer
from streams.retry import retry, retry_async

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

_Acknowledge = Callable[[], object]
Delivery = tuple[Batch, _Acknowledge]
_Storing = tuple[Batch, Scored, asyncio.Future[Written], _Acknowledge]
_Published = tuple[Written, _Acknowledge]

_BATCHES_QUEUED = 2
_PUBLISHED_QUEUED = 16
_ACKNOWLEDGE_SECONDS = 0.02  # One check of the order then serves several small batches.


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
        # One thread keeps the writes in order, while this one scores the next batch.
        self._redis_thread = ThreadPoolExecutor(1, "store")

    async def process(self, deliveries: AsyncIterable[Delivery]) -> None:
        """Three tasks pass batches along in order, so that no server waits for another."""
        storing: asyncio.Queue[_Storing] = asyncio.Queue(_BATCHES_QUEUED)
        published: asyncio.Queue[_Published] = asyncio.Queue(_PUBLISHED_QUEUED)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._publish(storing, published))
            tasks.create_task(self._acknowledge(published))
            async for batch, acknowledge in deliveries:
                if batch.epoch == self._source.epoch:
                    spans = [span for span, _ in batch.runs]
                    records = [record for _, run in batch.runs for record in run]
                    scored = await self._score(records, spans)  # 1. decode, 2. score
                    stored = self._in_redis(self._writer.write, scored.changes, spans)  # 3. store
                    await storing.put((batch, scored, stored, acknowledge))

    async def _publish(
        self, storing: asyncio.Queue[_Storing], published: asyncio.Queue[_Published]
    ) -> None:
        while True:
            done, outputs, refused = [], list[Record](), list[tuple[Any, str]]()
            for batch, scored, stored, acknowledge in await _all_waiting(storing):
                try:
                    written = await stored
                except LostWrites:
                    await self._replay_losses(batch)
                    continue
                outputs += scored.outputs(written.biases)
                refused += scored.refused
                done.append((batch, scored, written, acknowledge))
            await self._sink.send(self._settings.scored_topic, outputs)  # 4. publish
            if refused and self._dead_letters:
                await self._dead_letters.publish(refused)
            for batch, scored, written, acknowledge in done:
                observe(batch, scored, written)
                await published.put((written, acknowledge))

    async def _acknowledge(self, published: asyncio.Queue[_Published]) -> None:
        while True:
            done = await _all_waiting(published)
            await self._restore_order([written for written, _ in done if written.biases])
            for _, acknowledge in done:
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
                # The store's thread comes to this after every earlier write.
                await self._in_redis(self._scorer.complete, decoded, records)
        except WrongScale:
            await self._in_redis(withdraw, self._writer)
            raise
        return self._scorer.score(decoded)

    def _in_redis(self, call: Callable[..., _Result], *arguments: Any) -> "asyncio.Future[_Result]":
        return asyncio.get_running_loop().run_in_executor(
            self._redis_thread, retry, lambda: call(*arguments), self.stopping
        )

    async def _aside(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        """For reads, which need not queue behind the next batch's writes."""
        return await asyncio.to_thread(retry, lambda: call(*arguments), self.stopping)

    async def _replay_losses(self, batch: Batch) -> None:
        offsets = await self._in_redis(self._writer.offsets.stored, list(self._source.acknowledged))
        if batch.epoch == self._source.epoch:
            log.warning("Redis has lost writes; replaying them", extra={"offsets": offsets})
            metrics.REPLAYS.inc()
            self._source.rewind(offsets)

    async def _restore_order(self, writes: Sequence[Written]) -> None:
        """See that each review's newest version is also its last scored event.

        Another worker may publish a newer version just before this one publishes an older. So
        whoever finds its version replaced publishes the newer one again.
        """
        in_order = True  # This worker's own later records were published after these.
        while writes and (places := await self._aside(self._writer.overtaken, writes)):
            newer = [at for at in places if not (in_order and self._source.will_deliver(at))]
            records = await self._aside(read_positions, self._settings, newer)
            if not records:
                return
            scored = await self._score(list(records.values()))
            written = await self._in_redis(self._writer.write, scored.changes)
            await self._sink.send(self._settings.scored_topic, list(scored.outputs(written.biases)))
            writes, in_order = [written], False


async def _all_waiting(queue: asyncio.Queue[_Result]) -> list[_Result]:
    """At least one item. A step costs much the same for one small batch as for several."""
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
