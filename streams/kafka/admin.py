"""Ask Kafka about its topics from an event loop, on one lasting connection."""

from collections.abc import Callable
from typing import Any, TypeVar

from fairstars.kafka.connection import kafka_errors
from fairstars.kafka.topic_state import Ledger
from fairstars.kafka.topics import Topics
from fairstars.settings import Settings
from fairstars.store.database import Database
from streams.kafka.threads import ClientThread

_Result = TypeVar("_Result")


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings)
        self.ledger = Ledger(self._database)
        self._thread = ClientThread("admin")
        self._topics: Topics | None = None

    async def run(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        """`call(topics, *arguments)`, in another thread. Raises Unavailable or FairstarsError."""
        return await self._thread.run(self._call, call, arguments)

    def _call(self, call: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
        with kafka_errors(self._settings):
            self._topics = self._topics or Topics(self._settings)
            return call(self._topics, *arguments)

    def close(self) -> None:
        self._thread.close(self._disconnect)

    def _disconnect(self) -> None:
        if self._topics:
            self._topics.close()
        self._database.close()
