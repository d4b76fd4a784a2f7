"""Read dead letters, and send them round again."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import DeadLetter
from fairstars.kafka.copies import Original
from fairstars.kafka.raw_io import Outgoing, read_positions, read_ranges, write_records
from fairstars.kafka.topics import open_topics
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.versions import VERSION_HEADER, Position
from streams.kafka.registry import stored_decoder
from streams.pipeline.erasures import Erasures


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
                with suppress(ValueError, RecursionError):
                    yield msgspec.json.decode(record.value or b"", type=DeadLetter)

    def retry(self) -> tuple[int, int]:
        """Publish again the events that can now be read. Returns their count, and the rest's.

        Each keeps its first version, so it cannot undo an edit or delete made in the meantime.
        """
        settings = self._settings
        decoder = stored_decoder(self._database)
        erasures = Erasures(self._database)
        erasures.load()
        retried = refused = 0
        for page in pages(self.letters(), 100):
            positions = [Position(letter.partition, letter.offset) for letter in page]
            # A letter may be cut short, and lacks the headers of an event that was retried before.
            whole, readable = read_positions(settings, positions), {}
            for letter, at in zip(page, positions, strict=True):
                cut = Original(letter.topic, *at, letter.timestamp, letter.key, letter.value)
                record = whole.get(at, cut)
                try:
                    event, version = decoder.read(record)
                except InvalidEvent:
                    refused += 1
                    continue
                if not erasures.cover(event, version, record.timestamp):
                    # The broker may put its own time in place of the timestamp.
                    own = [(n, v or b"") for n, v in record.headers if n.endswith("_schema_id")]
                    first = max(0, record.timestamp), [*own, (VERSION_HEADER, version)]
                    readable[letter.name] = Outgoing(record.key, record.value, *first)
            if readable:
                write_records(settings, settings.topic, readable.values())
                self._database.ask("SADD", self._retried, *readable)
                retried += len(readable)
        return retried, refused
