"""Turn records into scored reviews, deletions and dead letters. This step changes nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Review, ScoredReview, decode_event
from fairstars.formula import vote
from fairstars.model import Model
from fairstars.store.writing.changes import Changes
from fairstars.versions import version
from streams.registry import Registry
from streams.sink import Record

_encode = msgspec.json.Encoder().encode


class Scored(NamedTuple):
    """`results` has one for each of `changes`' rows."""

    results: list[ScoredReview | Deletion]
    changes: Changes
    refused: list[tuple[Any, str]]

    def outputs(self, biases: Sequence[int | None]) -> Iterator[Record]:
        """Records for the scored topic, given the store's answers. A stale version gets none."""
        stars = self.changes.heads["stars"].tolist()
        for result, given, bias in zip(self.results, stars, biases, strict=True):
            if bias is None:
                continue
            if isinstance(result, Deletion):
                yield result.review_id.encode(), None
                continue
            result.user_bias = bias / 1000
            result.adjusted_stars = (vote(given, bias) if bias else given) / 1000
            yield result.review_id.encode(), _encode(result)


def decoder(registry: Registry) -> Callable[[bytes | None, bytes | None], Review | Deletion]:
    """Reads a record's value and key: JSON, or the Confluent wire format, which opens with 0."""

    def decode(value: bytes | None, key: bytes | None) -> Review | Deletion:
        return registry.decode(value) if value and value[0] == 0 else decode_event(value, key)

    return decode


class Scorer:
    def __init__(self, model: Model, registry: Registry) -> None:
        self._model = model
        self._decode = decoder(registry)

    def score(self, records: Iterable[Any]) -> Scored:
        """Raises Unavailable if a Schema Registry is needed and does not answer."""
        events: list[Review | Deletion] = []
        versions: list[bytes] = []
        refused, decode = [], self._decode
        for record in records:
            try:
                event = decode(record.value, record.key)
            except InvalidEvent as error:
                refused.append((record, str(error)))
                continue
            events.append(event)
            versions.append(version(event, record.timestamp, record.partition, record.offset))

        reviews = [event for event in events if isinstance(event, Review)]
        scores = self._model.score(reviews) if reviews else []
        results: list[Any] = scores
        if len(reviews) < len(events):
            scored = iter(scores)
            results = [next(scored) if isinstance(event, Review) else event for event in events]
        return Scored(results, Changes.of(events, versions, scores), refused)
