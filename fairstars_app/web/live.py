"""One reader of Kafka for all who watch. It runs only while somebody does."""

import threading
import time

import anyio

from fairstars.errors import FairstarsError, Unavailable
from fairstars.kafka.raw_io import open_consumer
from fairstars.kafka.topics import open_topics
from fairstars.settings import Settings
from fairstars_app.web.routing import Routes
from fairstars_app.web.sampling import Live, Sampler

LOOK_SECONDS = 1.0
IDLE_SECONDS = 10.0
# How old a look may be, and how long a request waits for a newer one.
FRESH_SECONDS = 5.0


class LiveReader:
    """`latest` is for one event loop. The reader's thread only replaces `_outcome`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._thread: threading.Thread | None = None
        self._wanted_until = 0.0
        # A look or the cause of its failure, and when that expires.
        self._outcome: tuple[Live | str, float] = ("", 0.0)

    async def latest(self) -> Live:
        """Raises Unavailable."""
        self._wanted_until = time.monotonic() + IDLE_SECONDS
        deadline = time.monotonic() + FRESH_SECONDS
        while True:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="live", daemon=True)
                self._thread.start()
            outcome, expires = self._outcome
            if time.monotonic() < expires:
                if isinstance(outcome, str):
                    raise Unavailable(outcome)
                return outcome
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"Kafka at {self._settings.kafka} does not answer. "
                    "Check FAIRSTARS_KAFKA, or start local servers with `fairstars up`."
                )
            await anyio.sleep(0.05)

    def close(self) -> None:
        self._wanted_until = 0.0

    def _wanted(self) -> bool:
        return time.monotonic() < self._wanted_until

    def _run(self) -> None:
        while self._wanted():
            try:
                self._follow()
            except FairstarsError as error:
                # It stands while the next try lasts, so that requests need not wait for that.
                self._outcome = (str(error), time.monotonic() + IDLE_SECONDS)
                time.sleep(LOOK_SECONDS)

    def _follow(self) -> None:
        with (
            open_topics(self._settings) as topics,
            open_consumer(self._settings, max_partition_fetch_bytes=32 * 1024) as consumer,
        ):
            sampler = Sampler(topics, consumer)
            while self._wanted():
                self._outcome = (sampler.look(), time.monotonic() + FRESH_SECONDS)
                time.sleep(LOOK_SECONDS)


def add_live(routes: Routes, reader: LiveReader) -> None:
    @routes.get("/live")
    async def live() -> Live:
        """The latest scored reviews, the rate and the lag. It changes once a second."""
        return await reader.latest()
