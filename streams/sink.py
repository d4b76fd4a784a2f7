"""Write keyed records to Kafka in whole batches, and wait until the brokers have them."""

import asyncio
import time
from collections.abc import Sequence

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError

from fairstars.errors import FairstarsError, Unavailable
from fairstars.kafka import connection, partition_of
from fairstars.settings import Settings
from streams.retry import persist_async

Record = tuple[bytes, bytes | None]


class TooLarge(FairstarsError):
    """One record alone passes its topic's limit."""


class Sink:
    """Records with one key arrive in the order of the calls, if each call is awaited in turn."""

    def __init__(self, settings: Settings) -> None:
        self._producer = AIOKafkaProducer(
            **connection(settings),
            acks="all",
            max_batch_size=256 * 1024,
            request_timeout_ms=15_000,
            metadata_max_age_ms=30_000,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def send(self, topic: str, records: Sequence[Record]) -> None:
        """Deliver every record at least once, through any outage. Raises TooLarge."""
        if records:
            await persist_async(lambda: self._send_once(topic, records))

    async def _send_once(self, topic: str, records: Sequence[Record]) -> None:
        try:
            count = len(await self._producer.partitions_for(topic))
            groups: list[list[Record]] = [[] for _ in range(count)]
            for record in records:
                groups[partition_of(record[0], count)].append(record)
            # Every attempt ends before a retry starts, so that none can overtake it.
            outcomes = await asyncio.gather(
                *(self._deliver(topic, at, group) for at, group in enumerate(groups) if group),
                return_exceptions=True,
            )
            for outcome in outcomes:
                if outcome is not None:
                    raise outcome
        except KafkaError as error:
            if error.retriable or isinstance(error, KafkaTimeoutError):
                raise Unavailable(f"Kafka is not taking records for {topic}: {error!r}") from None
            raise FairstarsError(f"Kafka refused records for {topic}: {error!r}") from None

    async def _deliver(self, topic: str, partition: int, records: Sequence[Record]) -> None:
        now = int(time.time() * 1000)
        most = len(records)
        while records:
            batch = self._producer.create_batch()
            # BatchBuilder.append only wraps this one, and would double its cost.
            append, taken = batch._builder.append, 0
            for key, value in records[:most]:
                if append(taken, now, key, value, []) is None:
                    break
                taken += 1
            batch._relative_offset = taken
            batch.close()
            try:
                await (await self._producer.send_batch(batch, topic, partition=partition))
                records = records[taken:]
            except MessageSizeTooLargeError:
                if taken == 1:
                    raise TooLarge(f"a record is larger than {topic} allows") from None
                most = taken // 2
