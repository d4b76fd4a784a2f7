"""Run an agent in Faust with one event for each batch. Every private hook of Faust is here.

Faust's own driver costs about 150 us a record, commits past a failed batch, crawls over the
gaps that transactions leave, and declares a topic that managed clusters refuse. This transport
hands Faust whole batches from a Source, and passes its acknowledgements back.
"""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable
from typing import Any
from weakref import WeakSet

import faust
from faust.app.base import BootStrategy
from faust.transport import base
from faust.types import TP
from faust.types.tuples import ConsumerMessage, Message
from mode import Service

from streams.kafka.source import Source
from streams.pipeline.agent import Delivery

_Process = Callable[[AsyncIterable[Delivery]], Coroutine[Any, Any, None]]


class _BatchConsumer(Service):
    """The part of Faust's consumer that its topics and streams call."""

    app: "BatchApp"

    def __init__(self, transport: base.Transport, callback: Any, **options: Any) -> None:
        super().__init__(loop=options["loop"], beacon=options["beacon"])
        self.app = transport.app  # type: ignore[assignment]
        self._callback = callback
        # A batch spans partitions, so Faust sees the topic as one.
        self._tp = TP(self.app.source.topic, 0)
        # Streams note their messages here, but the Source is what tracks them.
        self.unacked = self._unacked_messages = WeakSet[Message]()

    async def subscribe(self, topics: Iterable[str]) -> None:
        await self.app.topics.on_partitions_assigned({self._tp})
        self.app.flow_control.resume()
        self.add_future(self.app.guarded(self._feed()))

    async def _feed(self) -> None:
        topic, partition = self._tp
        while True:
            batch: Any = await self.app.source.poll()
            if self.app.draining:
                return
            await self._callback(
                ConsumerMessage(
                    *(topic, partition, 0, 0.0, 0, None, None, batch, None, 0, 0, self._tp),
                    generation_id=self.app.consumer_generation_id,
                )
            )

    def ack(self, message: Any) -> bool:
        message.acked = True
        self.app.source.acknowledge(message.value)
        return True

    def on_buffer_full(self, tp: TP) -> None:
        """`_feed` waits for room, which is all the back pressure needed."""

    on_buffer_drop = on_buffer_full


class _Transport(base.Transport):
    Consumer = _BatchConsumer  # type: ignore[assignment]
    driver_version = "batches"


class _Unchanged(faust.Schema):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:  # type: ignore[override]
        return message.value


class _OnlyAgents(BootStrategy):
    """No web server, producer, tables, leader topic or reply topic."""

    def server(self) -> Iterable[Any]:
        return [self.app.consumer, self.app.agents, self.app.topics]


class BatchApp(faust.App):
    """Feeds `process` from `source`. An error in either goes to `fail`, and is never retried."""

    BootStrategy = _OnlyAgents

    def __init__(
        self, name: str, source: Source, process: _Process, fail: Callable[[Exception], None]
    ) -> None:
        super().__init__(name, web_enabled=False, stream_buffer_maxsize=1)
        self.source = source
        self.draining = False
        self._fail = fail

        @self.agent(self.topic(source.topic, schema=_Unchanged()), concurrency=1)
        async def score_reviews(stream: Any) -> None:
            await self.guarded(process(_deliveries(stream)))

    async def guarded(self, work: Coroutine[Any, Any, None]) -> None:
        """Faust's supervisor would restart the agent, and go on past the failed batch."""
        try:
            await work
        except Exception as error:
            self._fail(error)

    def _new_transport(self) -> Any:
        return _Transport([], self)

    _new_producer_transport = _new_transport

    async def on_first_start(self) -> None:
        """Faust would make a folder for tables here."""
        self.tables._tables_registered.set()  # type: ignore[attr-defined]

    async def _stop_consumer(self) -> None:
        """The worker drains the Source itself."""

    async def _producer_flush(self, logger: Any) -> None:
        """The agent has its own Sink."""


async def _deliveries(stream: faust.Stream) -> AsyncIterator[Delivery]:
    async for event in stream.noack().events():
        yield event.value, event.ack
