"""Write keyed records to Kafka, and wait until all in-sync replicas have them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Producer

from fairstars.errors import FairstarsError, Unavailable
from fairstars.kafka.connection import partition_of
from fairstars.settings import Settings
from streams.kafka.admin import Admin
from streams.kafka.librdkafka import configuration, describe, is_refusal
from streams.retry import note_outage, retry_async

Record = tuple[bytes, bytes | None]

_REQUEST_BYTES = 1_000_000  # Event Hubs hangs up on more than 1,046,528.
_SLOW_SECONDS = 5
_REFRESH_SECONDS = 2
_TOO_LARGE = {KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE}


class TooLarge(FairstarsError):
    """One record alone passes its topic's limit."""


class Sink:
    """Open it with `async with`, in any event loop.

    Records with one key arrive in the order of the calls, and always in the same partition.
    """

    def __init__(self, settings: Settings, admin: Admin | None = None) -> None:
        self._settings = settings
        self._admin, self._owns_admin = admin or Admin(settings), admin is None
        self._outlets: dict[str, Outlet] = {}
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def __aenter__(self) -> Self:
        self._refreshing = asyncio.create_task(self._refresh())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._refreshing.cancel()
        self._outlets = {}
        if self._owns_admin:
            self._admin.close()

    async def send(self, topic: str, records: Iterable[Record]) -> None:
        """Deliver every record at least once, through any outage. Raises TooLarge.

        `records` may be read several times.
        """
        if not records:
            return
        fresh = topic in self._outlets

        async def attempt() -> None:
            nonlocal fresh
            stale, fresh = not fresh, False  # A delivery may have failed for a new topic.
            try:
                if stale:
                    await self.prepare(topic)
            except FairstarsError as error:
                raise Unavailable(str(error)) from None
            await self._outlets[topic].deliver(records)

        async with self._turns[topic]:
            await retry_async(attempt)

    async def prepare(self, topic: str) -> None:
        """Connect ahead of the first `send`. Raises Unavailable or FairstarsError."""
        partitions = await self._admin.run(self._admin.ledger.key_partitions, topic)
        if topic not in self._outlets:
            self._outlets[topic] = Outlet(self._settings, topic, partitions)
        self._outlets[topic].partitions = partitions

    async def _refresh(self) -> None:
        """A topic that is made anew may have another count of partitions."""
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            for topic in list(self._outlets):
                with suppress(FairstarsError):  # If it matters, a delivery fails too.
                    await self.prepare(topic)


class Outlet:
    """The producer for one topic."""

    def __init__(self, settings: Settings, topic: str, partitions: int) -> None:
        self.partitions = partitions
        self._settings, self._topic = settings, topic
        self._batch_bytes = 256 * 1024
        self._connect()

    def _connect(self) -> None:
        failures = self._failures = list[tuple[Any, int]]()
        # With no timeout, librdkafka retries in sequence, and no late copy overtakes a newer one.
        self._producer = Producer(
            configuration(self._settings)
            | {
                "enable.idempotence": True,
                "message.timeout.ms": 0,
                "request.timeout.ms": 15_000,
                "message.max.bytes": _REQUEST_BYTES,
                "batch.size": self._batch_bytes,
                "linger.ms": 1,
                "queue.buffering.max.messages": 0,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, message: failures.append((error, len(message))),
            }
        )

    async def deliver(self, records: Iterable[Record]) -> None:
        """One call at a time. Raises Unavailable, TooLarge or FairstarsError."""
        while failures := await self._attempt(records):
            # Every record goes again, in order, so each key still ends with its last.
            error, size = max(failures, key=lambda failure: failure[1])
            too_large, alone = error.code() in _TOO_LARGE, size >= self._batch_bytes
            if too_large and not alone:
                self._batch_bytes = max(self._batch_bytes // 4, 1)
            self._connect()
            if too_large and (alone or self._batch_bytes == 1):
                raise TooLarge(f"a record is larger than {self._topic} allows")
            if is_refusal(error):
                raise FairstarsError(f"Kafka refused records for {self._topic}: {describe(error)}")
            if not too_large:
                raise Unavailable(
                    f"Kafka is not taking records for {self._topic}: {describe(error)}"
                )

    async def _attempt(self, records: Iterable[Record]) -> list[tuple[Any, int]]:
        """Returns once no record is on its way, with each failure and its record's size."""
        self._queue(records)
        began = noted = time.monotonic()
        # Waiting in another thread would take the interpreter's lock anew for every record.
        while len(self._producer):
            await asyncio.sleep(min(max(0.001, (time.monotonic() - began) / 10), 0.1))
            try:
                self._producer.poll(0)
            except KafkaException as fatal:
                return [(fatal.args[0], 0)]
            if time.monotonic() - noted > _SLOW_SECONDS:
                noted = time.monotonic()
                note_outage(f"Kafka is not taking records for {self._topic}")
        return self._failures

    def _queue(self, records: Iterable[Record]) -> None:
        produce, topic, partitions = self._producer.produce, self._topic, self.partitions
        for key, value in records:
            try:
                produce(topic, value, key, partition_of(key, partitions))
            except KafkaException as refused:
                self._failures.append((refused.args[0], len(value or b"")))
                return
