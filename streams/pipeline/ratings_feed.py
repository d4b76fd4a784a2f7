"""Publish businesses' ratings to their topic, from any thread."""

import asyncio
import logging
import secrets
import time
from collections.abc import Iterator, Sequence

import msgspec

from fairstars.errors import FairstarsError, Unavailable
from fairstars.events import RatingEvent
from fairstars.kafka.connection import kafka_errors
from fairstars.kafka.topic_state import Ledger
from fairstars.kafka.topics import Topics
from fairstars.store.database import Database
from fairstars.store.layout import CAUSES
from fairstars.store.progress import feed_key
from fairstars.store.writing.public import Figures
from streams.kafka.sink import Outlet, Record

log = logging.getLogger(__name__)

_LOOK_SECONDS = 3
_encode = msgspec.json.Encoder().encode


class RatingsFeed:
    """While the topic is missing, ratings are passed over; once it is there, all are announced."""

    def __init__(self, database: Database) -> None:
        self._database, self._settings = database, database.settings
        self._topic, self._key = database.settings.feed_topic, feed_key(database)
        self._ledger = Ledger(database)
        self._topics: Topics | None = None
        self._outlet: Outlet | None = None
        self._topic_id: str | None = None
        self._looked_at = -1e9

    def close(self) -> None:
        if self._topics:
            self._topics.close()

    def look(self) -> None:
        """Every few seconds, see whether the topic is there. Raises Unavailable."""
        if time.monotonic() > self._looked_at + _LOOK_SECONDS:
            with kafka_errors(self._settings):
                self._topics = self._topics or Topics(self._settings)
                self._follow(self._topics)
            self._looked_at = time.monotonic()
        if self._outlet is not None:
            noted, ours = self._database.ask("GET", self._key) or b"", f"{self._topic_id}:"
            if not noted.startswith(ours.encode()):
                self._database.ask("SET", self._key, ours + secrets.token_hex(8))

    def _follow(self, topics: Topics) -> None:
        if cause := topics.ensure_feed():
            if self._outlet or self._looked_at < 0:
                log.warning("rating changes are not being published", extra={"cause": cause})
            self._outlet = self._topic_id = None
        elif (id := topics.id(self._topic)) != self._topic_id:
            partitions = self._ledger.key_partitions(topics, self._topic)
            self._outlet, self._topic_id = Outlet(self._settings, self._topic, partitions), id

    def announce(self, batches: Sequence[Figures]) -> None:
        """Returns once the brokers have them, however long that takes. Raises Unavailable."""
        if self._outlet is None:
            self._database.ask("DEL", self._key)
            return
        try:
            asyncio.run(self._outlet.deliver([r for each in batches for r in _records(each)]))
        except FairstarsError as error:  # Even a refusal of this topic must not stop the ratings.
            self._topic_id, self._looked_at = None, -1.0
            raise Unavailable(str(error)) from None


def _records(figures: Figures) -> Iterator[Record]:
    states = figures.after
    events = map(
        RatingEvent,
        figures.ids,
        states["reviews"].tolist(),
        *((states[name] / 1000).tolist() for name in ("raw", "adjusted", "ranking")),
        figures.revisions.tolist(),
        map(CAUSES.__getitem__, states["cause"].tolist()),
    )
    return ((each.business_id.encode(), _encode(each) if each.count else None) for each in events)
