"""Turn records into scored reviews, other changes and dead letters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from fairstars.copies import original, read_copies
from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Event, Review, ScoredReview, VoteCount, decode_event
from fairstars.formula import vote
from fairstars.model import Model
from fairstars.moderation import Versioned, read_decision
from fairstars.store.writing.changes import Changes
from fairstars.versions import erased, version_of
from streams.erasures import Erasures
from streams.registry import Registry
from streams.sink import Record

_encode = msgspec.json.Encoder().encode


class Scored(NamedTuple):
    """`results` has one for each of `changes`' rows."""

    results: list[ScoredReview | Deletion | VoteCount]
    changes: Changes
    refused: list[tuple[Any, str]]

    def outputs(self, biases: Sequence[int | None]) -> Iterator[Record]:
        """Records for the scored topic, given the store's answers. A stale version gets none."""
        stars = self.changes.heads["stars"].tolist()
        for result, given, bias in zip(self.results, stars, biases, strict=True):
            if bias is None:
                continue
            if isinstance(result, ScoredReview):
                result.user_bias = bias / 1000
                result.adjusted_stars = (vote(given, bias) if bias else given) / 1000
                yield result.review_id.encode(), _encode(result)
            elif isinstance(result, Deletion):
                yield result.review_id.encode(), None


def decoder(registry: Registry) -> Callable[[bytes | None, bytes | None], Event]:
    """Reads a record's value and key: JSON, or the Confluent wire format, which opens with 0."""

    def decode(value: bytes | None, key: bytes | None) -> Event:
        return registry.decode(value) if value and value[0] == 0 else decode_event(value, key)

    return decode


class Scorer:
    def __init__(self, model: Model, registry: Registry, erasures: Erasures) -> None:
        self.erasures = erasures
        self._model = model
        self._decode = decoder(registry)

    def score(self, records: Iterable[Any]) -> Scored:
        """Raises Unavailable if a Schema Registry is needed and does not answer."""
        events: list[Event] = []
        versions: list[bytes] = []
        decisions: list[Versioned] = []
        refused, decode, erasures = [], self._decode, self.erasures
        for record in records:
            if record.headers:
                record = original(record)
            try:
                event = decode(record.value, record.key)
            except InvalidEvent as error:
                if decision := read_decision(record):
                    decisions.append(erasures.redacted(decision))
                elif not (erasures.note(record.value) or read_copies(record.value)):
                    refused.append((record, str(error)))
                continue
            at = version_of(event, record)
            if erasures.by_user and erasures.cover(event, at, record.timestamp):
                event, at = Deletion(event.review_id), erased(at)
            events.append(event)
            versions.append(at)

        reviews = [event for event in events if isinstance(event, Review)]
        scores = self._model.score(reviews) if reviews else []
        results: list[Any] = scores
        if len(reviews) < len(events):
            scored = iter(scores)
            results = [next(scored) if isinstance(event, Review) else event for event in events]
        return Scored(results, Changes.of(events, versions, scores, decisions), refused)
