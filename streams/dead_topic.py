"""Read dead letters, and send them round again."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import DeadLetter
from fairstars.records import read_positions, read_ranges, write_records
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.topics import open_topics
from fairstars.versions import Position
from streams.registry import Registry
from streams.scoring import decoder


class DeadTopic:
    """Kafka cannot remove one record, so Redis notes which letters have been retried."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._retried = f"{settings.redis_prefix}:retried"

    def letters(self) -> Iterator[DeadLetter]:
        """The letters that have not been retried, once each."""
        for page in pages(self._distinct(), 100):
            done = self._database.ask("SMISMEMBER", self._retried, *(each.name for each in page))
            yield from (letter for letter, retried in zip(page, done, strict=True) if not retried)

    def _distinct(self) -> Iterator[DeadLetter]:
        settings, seen = self._settings, set()
        with open_topics(settings) as topics:
            ranges = [(p, 0, end) for p, end in topics.ends(settings.dead_topic).items()]
        for record in read_ranges(settings, settings.dead_topic, ranges):
            if record.key not in seen:
                seen.add(record.key)
                with suppress(msgspec.DecodeError):
                    yield msgspec.json.decode(record.value or b"", type=DeadLetter)

    def retry(self) -> tuple[int, int]:
        """Publish again the events that can now be read. Returns their count, and the rest's.

        Each keeps its first timestamp, so it cannot overwrite an edit made in the meantime.
        """
        settings = self._settings
        decode = decoder(Registry(settings.registry_url))
        retried = refused = 0
        for page in pages(self.letters(), 100):
            cut = [Position(letter.partition, letter.offset) for letter in page if letter.truncated]
            whole, readable = read_positions(settings, cut), {}
            for letter in page:
                event = whole.get(Position(letter.partition, letter.offset), letter)
                try:
                    decode(event.value, event.key)
                except InvalidEvent:
                    refused += 1
                else:
                    readable[letter.name] = (event.key, event.value, max(0, event.timestamp))
            if readable:
                write_records(settings, settings.topic, readable.values())
                self._database.ask("SADD", self._retried, *readable)
                retried += len(readable)
        return retried, refused
