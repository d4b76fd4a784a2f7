"""Keep a reader's offsets with the state, so that a loss of writes shows."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairstars.store.database import Database, first_buckets
from fairstars.store.keys import BUCKETS
from fairstars.store.progress import offset_field, stored_offsets
from fairstars.store.session import script
from fairstars.store.writing.transaction import Fenced, Transaction

_COPY_SECONDS = 2


class LostWrites(Exception):
    """Redis no longer holds writes that it had confirmed."""


class Span(NamedTuple):
    """Offsets of one partition: from the first not yet stored to the one after the last."""

    partition: int
    start: int
    end: int


class Offsets:
    """`reader` names a place in the topic: the workers', or that of a replay beside them."""

    def __init__(self, database: Database, reader: str) -> None:
        self._database, self._reader = database, reader
        self._copied_at: dict[int, float] = {}

    def checkpoint(self, transaction: Transaction, spans: Sequence[Span]) -> dict[int, int]:
        """Each primary gets the offsets after all else, so it cannot keep them and lose that.

        Returns how far each partition had come. Raises LostWrites or Fenced.
        """
        joined: dict[int, Span] = {}
        for span in spans:
            joined[span.partition] = joined.get(span.partition, span)._replace(end=span.end)
        if not (spans := list(joined.values())):
            return {}
        replies = self._move(transaction, first_buckets(transaction.session.primaries), spans)
        # When slots move, any bucket may become its primary's first.
        now = time.monotonic()
        if any(now > self._copied_at.get(p, -1e9) + _COPY_SECONDS for p in joined):
            self._move(transaction, BUCKETS, [span._replace(start=0) for span in spans])
            self._copied_at.update(dict.fromkeys(joined, now))
        return {p: max(reply[i] for reply in replies) for i, p in enumerate(joined)}

    def _move(
        self, transaction: Transaction, buckets: Iterable[int], spans: Sequence[Span]
    ) -> list[list[int]]:
        session, fences, summary = (
            transaction.session,
            transaction.fences,
            self._database.keys.summary,
        )
        named = [x for partition, *ends in spans for x in (self._field(partition), *ends)]
        replies = session.send(
            [
                (session.primaries[b], script("checkpoint", [summary(b)], fences[b], *named))
                for b in buckets
            ]
        )
        if b"fenced" in replies:
            raise Fenced
        if b"lost" in replies:
            raise LostWrites
        return replies

    def _field(self, partition: int) -> str:
        return offset_field(self._reader, self._database.settings.topic, partition)

    def stored(self, partitions: Iterable[int]) -> dict[int, int]:
        """How far each partition is stored, on every primary."""
        return stored_offsets(self._database, partitions, self._reader)

    def forget(self, partitions: Iterable[int]) -> None:
        if fields := [self._field(partition) for partition in partitions]:
            self._database.send(("HDEL", self._database.keys.summary(b), *fields) for b in BUCKETS)
