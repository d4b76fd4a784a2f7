"""Find the text that a change stream has left out of an update, as it had not changed.

The answer is in the topic alone: the review's last earlier record, in the same partition, that
has the text. So every worker and replay finds the same. Redis only shortens the search.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import Event, Review
from fairstars.kafka.raw_io import read_positions
from fairstars.mapping.connect import UNCHANGED
from fairstars.mapping.decoder import Decoder
from fairstars.mapping.rows import Unpublished
from fairstars.mapping.values import read_text
from fairstars.store.database import Database
from fairstars.store.keys import bucket_of, row_key
from fairstars.store.layout import REVIEW
from fairstars.versions import Position, position

_FIELDS = ("text", "title")
_FIRST_WINDOW, _LARGEST_WINDOW = 500, 20_000


def lacks_text(event: Event) -> bool:
    return isinstance(event, Review) and UNCHANGED in (event.text, event.title)


class Lacking(NamedTuple):
    review: Review
    version: bytes


class _Search:
    """One review's way back through its partition. `sources` are the offsets that helped."""

    def __init__(self, review: Review, version: bytes) -> None:
        self.review, self.version, self.sources = review, version, list[int]()
        self.partition, self.offset = position(version)
        self.before = self.offset  # No record from here on is left to look at.
        self.stale = False
        self.key = row_key("review", review.review_id)

    def take(self, offset: int, texts: dict[str, Any]) -> None:
        if offset < self.before:
            self.before = offset
            for field in _FIELDS:
                if getattr(self.review, field) == UNCHANGED != texts[field]:
                    setattr(self.review, field, texts[field])
                    self.sources.append(offset)


class EarlierTexts:
    """Its calls block, and may raise Unavailable."""

    def __init__(self, database: Database, decoder: Decoder) -> None:
        self._database = database
        self._decoder = decoder

    def fill(self, lacking: Sequence[Lacking], batch: Iterable[Any] | None = None) -> None:
        """Put the texts in place, or None where the topic has none.

        A worker gives its `batch`, once it has stored all that came before.
        """
        searches = [_Search(*each) for each in lacking]
        self._look_in(searches, batch or ())
        self._follow_store(_open(searches))
        window = _FIRST_WINDOW
        while left := _open(searches):
            # Reviews that have come equally far share a window.
            partition, end = max((search.partition, search.before) for search in left)
            start, window = max(0, end - window), min(4 * window, _LARGEST_WINDOW)
            theirs = [search for search in left if search.partition == partition]
            self._look_at(theirs, (Position(partition, at) for at in range(start, end)))
            for search in theirs:
                search.before = min(search.before, start)
        for search in searches:
            for field in _FIELDS:
                if getattr(search.review, field) == UNCHANGED:
                    setattr(search.review, field, None)
        if batch is not None:
            self._database.send(
                ("HSET", self._hints(s), s.key, msgspec.json.encode([s.offset, *s.sources]))
                for s in searches
                if not s.stale
            )

    def _follow_store(self, searches: list[_Search]) -> None:
        """No record of a review lies between its standing one and the batch."""
        rows = self._database.rows("review", (search.key for search in searches))
        hints = self._database.send(("HGET", self._hints(s), s.key) for s in searches)
        positions: dict[_Search, list[Position]] = {}
        hinted_at = []
        for search, row, hint in zip(searches, rows, hints, strict=True):
            standing = REVIEW.one(row.state).version
            partition, offset = position(standing)
            if standing > search.version and offset != search.offset:
                search.before, search.stale = 0, True  # The store will refuse it.
            elif any(standing) and partition == search.partition and offset <= search.offset:
                hinted, *sources = msgspec.json.decode(hint or b"[-1]")
                offsets = [offset, *(sources if hinted == offset else ())]
                hinted_at += [search] * (hinted == offset)
                positions[search] = [Position(partition, at) for at in offsets]
        self._look_at(list(positions), (at for each in positions.values() for at in each))
        for search in hinted_at:  # A hint is the end of a whole search, even if that found nothing.
            search.before = 0

    def _look_at(self, searches: list[_Search], positions: Iterable[Position]) -> None:
        self._look_in(searches, read_positions(self._database.settings, positions).values())

    def _look_in(self, searches: list[_Search], records: Iterable[Any]) -> None:
        waiting: dict[tuple[int, str], list[_Search]] = {}
        for search in searches:
            waiting.setdefault((search.partition, search.review.review_id), []).append(search)
        for record, event in self._events(records):
            if theirs := waiting.get((record.partition, event.review_id)):
                texts = self._texts(record, event)
                for search in theirs:
                    search.take(record.offset, texts)

    def _events(self, records: Iterable[Any]) -> Iterator[tuple[Any, Event]]:
        """Latest first. History stands in no order, so it is left out."""
        for record in sorted(records, key=lambda record: -record.offset):
            try:
                event, _ = self._decoder.read(record)
            except InvalidEvent:
                continue
            if isinstance(event, Review | Unpublished) and not event.backfill:
                yield record, event

    def _texts(self, record: Any, event: Event) -> dict[str, Any]:
        if isinstance(event, Review):
            return {field: getattr(event, field) for field in _FIELDS}
        row = self._decoder.unwrap(record).row
        cells = {f: read_text(row.get(self._decoder.columns(row).get(f, ""))) for f in _FIELDS}
        return {field: text if type(text) is str else None for field, text in cells.items()}

    def _hints(self, search: _Search) -> str:
        return self._database.keys.private("texts", bucket_of(search.key))


def _open(searches: list[_Search]) -> list[_Search]:
    return [search for search in searches if search.before and lacks_text(search.review)]
