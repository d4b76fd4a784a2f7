"""The stream's one job: decode, score, store, publish, acknowledge."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fairstars.records import read_positions
from fairstars.settings import Settings
from fairstars.store.database import pages
from fairstars.store.script import MESSAGES_PER_CALL, LostWrites
from fairstars.store.writer import Writer, Written
from fairstars.versions import position
from streams import metrics
from streams.dead_letters import DeadLetters
from streams.retry import persist, persist_async
from streams.scoring import Scored, Scorer
from streams.sink import Sink
from streams.source import Batch, Source

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

Delivery = tuple[Batch, Callable[[], object]]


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
        storing: asyncio.Queue[tuple[Any, ...]] = asyncio.Queue(1)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._finish(storing))
            async for batch, acknowledge in deliveries:
                if batch.epoch == self._source.epoch:
                    scored = await self._score(batch.runs)  # 1. decode, 2. score
                    stored = self._in_redis(self._writer.write, scored.chunks)  # 3. store
                    await storing.put((batch, scored, stored, acknowledge))

    async def _finish(self, storing: "asyncio.Queue[tuple[Any, ...]]") -> None:
        while True:
            batch, scored, stored, acknowledge = await storing.get()
            try:
                written = await stored
            except LostWrites:
                await self._replay_losses(batch)
                continue
            await self._publish(scored, written)  # 4. publish
            if scored.refused and self._dead_letters:
                await self._dead_letters.publish(scored.refused)
            acknowledge()  # 5. acknowledge
            self.progressed_at = time.monotonic()
            metrics.observe(batch, scored, written)

    async def _score(self, runs: Sequence[Any]) -> Scored:
        async def attempt() -> Scored:
            return self._scorer.score(runs)

        return await persist_async(attempt)

    def _in_redis(self, call: Callable[..., _Result], *arguments: Any) -> "asyncio.Future[_Result]":
        return asyncio.get_running_loop().run_in_executor(
            self._redis_thread, persist, lambda: call(*arguments), self.stopping
        )

    async def _aside(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        """For reads, which need not queue behind the next batch's writes."""
        return await asyncio.to_thread(persist, lambda: call(*arguments), self.stopping)

    async def _replay_losses(self, batch: Batch) -> None:
        offsets = await self._in_redis(self._writer.offsets, list(self._source.acknowledged))
        if batch.epoch == self._source.epoch:
            log.warning("Redis has lost writes; replaying them", extra={"offsets": offsets})
            metrics.REPLAYS.inc()
            self._source.rewind(offsets)

    async def _publish(self, scored: Scored, written: Written) -> None:
        """Publish, and see that each review's newest version is also its last scored event.

        Another worker may publish a newer version just before this one publishes an older. So
        whoever finds its version replaced publishes the newer one again.
        """
        while scored.changes:
            await self._sink.send(self._settings.scored_topic, list(scored.outputs(written.biases)))
            doubtful = await self._aside(self._writer.doubtful, scored.chunks, written)
            if not doubtful:
                return
            ids = list({scored.changes[row].review_id for row in doubtful})
            standing = await self._aside(self._writer.database.records, ids)
            places = (position(record.version) for record in standing if record)
            newer = [place for place in places if not self._source.will_deliver(place)]
            records = await self._aside(read_positions, self._settings, newer)
            scored = await self._score(
                [(None, page) for page in pages(records.values(), MESSAGES_PER_CALL)]
            )
            if scored.changes:
                written = await self._in_redis(self._writer.write, scored.chunks)
