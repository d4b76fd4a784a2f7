"""Turn records into scored reviews, deletions and dead letters. It changes no rating."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from fairstars.copies import original, read_copies
from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Review, ScoredReview, decode_event
from fairstars.model import Model
from fairstars.store.layout import NONE
from fairstars.store.writer import Chunk, Span, chunk
from fairstars.versions import erased, version_of
from streams.erasures import Erasures
from streams.registry import Registry
from streams.sink import Record

_encode = msgspec.json.Encoder().encode


class Scored(NamedTuple):
    """`chunks` holds the same changes, with their versions, laid out for Redis."""

    changes: list[ScoredReview | Deletion]
    chunks: list[Chunk]
    refused: list[tuple[Any, str]]

    def outputs(self, biases: Sequence[int]) -> Iterator[Record]:
        """Records for the scored topic, given Redis's answers. A stale version gets none."""
        for change, bias in zip(self.changes, biases, strict=True):
            if bias == NONE:
                continue
            if isinstance(change, Deletion):
                yield change.review_id.encode(), None
                continue
            adjusted = int(change.stars * 1000 + 0.5) - bias
            change.user_bias = bias / 1000
            change.adjusted_stars = (
                1.0 if adjusted < 1000 else 5.0 if adjusted > 5000 else adjusted / 1000
            )
            yield change.review_id.encode(), _encode(change)


def decoder(registry: Registry) -> Callable[[bytes | None, bytes | None], Review | Deletion]:
    """Reads a record's value and key: JSON, or the Confluent wire format, which opens with 0."""

    def decode(value: bytes | None, key: bytes | None) -> Review | Deletion:
        return registry.decode(value) if value and value[0] == 0 else decode_event(value, key)

    return decode


class Scorer:
    def __init__(self, model: Model, registry: Registry, erasures: Erasures) -> None:
        self.erasures = erasures
        self._model = model
        self._decode = decoder(registry)

    def score(self, runs: Iterable[tuple[Span | None, Sequence[Any]]]) -> Scored:
        """Raises Unavailable if a Schema Registry is needed and does not answer."""
        events: list[Review | Deletion] = []
        versions: list[bytes] = []
        refused, cuts = [], []
        decode, erasures = self._decode, self.erasures
        for span, records in runs:
            start = len(events)
            for record in records:
                if record.headers:
                    record = original(record)
                try:
                    event = decode(record.value, record.key)
                except InvalidEvent as error:
                    if not (erasures.note(record.value) or read_copies(record.value)):
                        refused.append((record, str(error)))
                    continue
                at = version_of(event, record)
                if erasures.by_user and erasures.cover(event, at, record.timestamp):
                    event, at = Deletion(event.review_id), erased(at)
                events.append(event)
                versions.append(at)
            cuts.append((slice(start, len(events)), span))

        reviews = [event for event in events if isinstance(event, Review)]
        changes: list[Any] = self._model.score(reviews) if reviews else []
        if len(reviews) < len(events):
            scored = iter(changes)
            changes = [next(scored) if isinstance(event, Review) else event for event in events]
        chunks = [chunk(changes[cut], versions[cut], span) for cut, span in cuts]
        return Scored(changes, chunks, refused)
