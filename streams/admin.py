"""Ask Kafka about its topics from an event loop, on one lasting connection."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from kafka.errors import KafkaError

from fairstars.kafka import kafka_errors
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.topic_state import Ledger
from fairstars.topics import Topics, open_topics
from streams.threads import ClientThread

_Result = TypeVar("_Result")


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings)
        self.ledger = Ledger(self._database)
        self._thread = ClientThread("admin")
        self._connection = ExitStack()
        self._topics: Topics | None = None

    async def run(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        """`call(topics, *arguments)`, in another thread. Raises Unavailable or FairstarsError."""
        return await self._thread.run(self._call, call, arguments)

    def _call(self, call: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
        with kafka_errors(self._settings):
            if self._topics is None:
                self._topics = self._connection.enter_context(open_topics(self._settings))
            try:
                return call(self._topics, *arguments)
            except KafkaError:
                self._disconnect()  # What it knows of the brokers may be out of date.
                raise

    def _disconnect(self) -> None:
        self._topics = None
        self._connection.close()

    def close(self) -> None:
        self._thread.close(self._disconnect)
