"""Stop the stream once its marks are plainly on another scale.

A ten-point site's 9s are refused, and its 4s and 5s would then pass for praise.
"""

import time
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from fairstars.errors import FairstarsError
from fairstars.events import OWN_FORM, Deletion
from fairstars.kafka.raw_io import read_positions
from fairstars.mapping import Mapping
from fairstars.mapping.scales import likelier_scale
from fairstars.store.database import Database, pages
from fairstars.store.keys import NO_KEY
from fairstars.store.layout import REVIEW
from fairstars.store.progress import site_totals
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.writer import Writer
from fairstars.versions import Position, position, withdrawn

_MOST_NOTED = 2000
_NOTED_SECONDS = 7 * 86_400
_LOOK_SECONDS = 1


class WrongScale(FairstarsError):
    """The marks that have passed for stars are on another scale."""


class ScaleGuard:
    """Its notes are in Redis, for all workers and for `status`. They go with the mapping."""

    def __init__(self, database: Database, mapping: Mapping) -> None:
        name = sha256(repr((mapping.columns.get("stars"), mapping.scale)).encode()).hexdigest()[:12]
        self._database, self._scale = database, mapping.scale
        self._marks_key = f"{database.keys.prefix}:off-scale:{name}"
        self._verdict_key = f"{database.keys.prefix}:wrong-scale:{name}"
        self._looked_at = -1e9

    def due(self) -> bool:
        return time.monotonic() > self._looked_at + _LOOK_SECONDS

    def check(
        self, off: Sequence[tuple[Position, float]] = (), stars: Sequence[float] = ()
    ) -> None:
        """Before a batch with these marks is stored. Raises WrongScale or Unavailable."""
        database = self._database
        if off:
            if (room := _MOST_NOTED - database.ask("SCARD", self._marks_key)) > 0:
                notes = [f"{mark} {at.partition} {at.offset}" for at, mark in off[:room]]
                database.ask("SADD", self._marks_key, *notes)
                database.ask("EXPIRE", self._marks_key, _NOTED_SECONDS)
            site = site_totals(database)
            fitting = site.reviews + len(stars)
            if advice := self.doubt(fitting, site.star_sum / 1000 + sum(stars) == fitting):
                database.ask("SET", self._verdict_key, advice)
        if verdict := self.verdict():
            raise WrongScale(verdict)
        self._looked_at = time.monotonic()

    def doubt(self, fitting: int = 0, only_ones: bool = False) -> str | None:
        """Advice, if the marks noted are too many beside so many reviews."""
        notes = self._database.ask("SMEMBERS", self._marks_key)
        marks = Counter(float(note.split()[0]) for note in notes)
        return likelier_scale(self._scale, marks, fitting, only_ones, stream=True)

    def verdict(self) -> str | None:
        advice = self._database.ask("GET", self._verdict_key)
        return advice and (
            f"workers have stopped, as any rating would be wrong. {advice.decode()}. Pass that to "
            "`fairstars rebuild`, and then to the workers"
        )


def withdraw(writer: Writer) -> None:
    """Take back the reviews that came before the proof, as far as a rebuild can restore them."""
    database = writer.database
    if writer.look_again().earlier:  # That rebuild has begun.
        return
    for page in pages(database.all_rows("review")):
        states = ((row.id, REVIEW.one(row.state)) for _, row in page)
        versions = {id: state.version for id, state in states if state.business != NO_KEY}
        records = read_positions(database.settings, map(position, versions.values()))
        misread = {
            id: withdrawn(version)
            for id, version in versions.items()
            if (record := records.get(position(version))) and not record.value.startswith(OWN_FORM)
        }
        writer.write(Changes.of([Deletion(id) for id in misread], list(misread.values())))
    settle(writer)
