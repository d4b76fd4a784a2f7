"""What the reviews topic already holds, as far as a file's ids depend on it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from fairstars.errors import FairstarsError, InvalidEvent, Unavailable
from fairstars.events import OWN_FORM, Review
from fairstars.kafka.raw_io import read_ranges
from fairstars.kafka.topics import open_topics
from fairstars.mapping import Mapping
from fairstars.mapping.decoder import Decoder
from fairstars.settings import Settings

_BACKFILL = b'"backfill":true'


class LoadedReviews:
    """Reads the topic when it is asked. Raises Unavailable."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._decoder = Decoder(Mapping())

    def counted(self) -> Iterator[Review]:
        """Reviews whose ids are numbers."""
        for record in self._records(until=lambda _: False):
            if record.key and record.key.partition(b"~")[0].isdigit():
                yield from self._review(record)

    def of_release_0_1(self) -> Iterator[Review]:
        """History that was loaded before events were marked as ours."""
        for record in self._records(until=lambda value: value.startswith(OWN_FORM)):
            if _BACKFILL in (record.value or b"")[-20:]:
                yield from self._review(record)

    def _records(self, until: Callable[[bytes], bool]) -> Iterator[Any]:
        settings = self._settings
        try:
            with open_topics(settings) as topics:
                ends = topics.ends(settings.topic)
            for partition, end in ends.items():
                records = read_ranges(settings, settings.topic, [(partition, 0, end)])
                yield from takewhile(lambda record: not until(record.value or b""), records)
        except Unavailable:
            raise
        except FairstarsError as error:  # A publisher needs no right to read.
            print(f"warning: ids are not checked against earlier loads: {error}", file=sys.stderr)

    def _review(self, record: Any) -> Iterator[Review]:
        with suppress(InvalidEvent):
            if isinstance(event := self._decoder.read(record)[0], Review):
                yield event
