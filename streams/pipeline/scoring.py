"""Turn records into scored reviews, other changes and dead letters."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, Self

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Event, Review, ScoredReview, VoteCount
from fairstars.formula import vote
from fairstars.kafka.copies import original, read_copies
from fairstars.mapping import Mapping
from fairstars.mapping.connect import UNCHANGED
from fairstars.mapping.decoder import Decoder
from fairstars.mapping.scales import OffScale
from fairstars.mapping.unchanged import EarlierTexts, Lacking
from fairstars.model import Model
from fairstars.moderation import Versioned, read_decision
from fairstars.store.database import Database
from fairstars.store.writing.changes import Changes
from fairstars.versions import Position, erased
from streams.kafka.registry import Registry
from streams.kafka.sink import Record
from streams.pipeline.erasures import Erasures
from streams.pipeline.scale_guard import ScaleGuard

_encode = msgspec.json.Encoder().encode
_vote = lru_cache(1 << 14)(vote)


class Scored(NamedTuple):
    """`results` has one for each of `changes`' rows."""

    results: list[ScoredReview | Deletion | VoteCount]
    changes: Changes
    refused: list[tuple[Any, str]]
    texts: int  # how many of the reviews have one

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        results, changes, refused, texts = zip(*parts, strict=True)
        return cls([*chain(*results)], Changes.joined(changes), [*chain(*refused)], sum(texts))

    def outputs(self, biases: Sequence[int | None]) -> list[Record]:
        """Records for the scored topic, given the store's answers. A stale version gets none."""
        stars, records = self.changes.states["stars"].tolist(), list[Record]()
        for result, given, bias in zip(self.results, stars, biases, strict=True):
            if bias is None:
                continue
            if type(result) is ScoredReview:
                result.user_bias = bias / 1000
                result.adjusted_stars = (_vote(given, bias) if bias else given) / 1000
                records.append((result.review_id.encode(), _encode(result)))
            elif type(result) is Deletion:
                records.append((result.review_id.encode(), None))
        return records


class Decoded(NamedTuple):
    """A batch's events, each with its version. `lacking` and `off_scale` need the servers."""

    events: list[Event]
    versions: list[bytes]
    decisions: list[Versioned]
    refused: list[tuple[Any, str]]
    lacking: list[Lacking]
    off_scale: list[tuple[Position, float]]


class Scorer:
    def __init__(self, model: Model, database: Database, mapping: Mapping) -> None:
        self.erasures = Erasures(database)
        self.scale = ScaleGuard(database, mapping)
        self.is_slow = model.encoder is not None
        self._model = model
        self._decoder = Decoder(mapping, Registry(database.settings.registry_url))
        self._texts = EarlierTexts(database, self._decoder)

    def decode(self, records: Iterable[Any]) -> Decoded:
        """Raises Unavailable if a Schema Registry is needed and does not answer."""
        events, versions, decisions, refused, lacking, off_scale = decoded = Decoded(
            [], [], [], [], [], []
        )
        read, erasures = self._decoder.read, self.erasures
        for record in records:
            if record.headers:
                record = original(record)
            try:
                event, at = read(record)
            except InvalidEvent as error:
                if decision := read_decision(record):
                    decisions.append(erasures.redacted(decision))
                elif not (erasures.note(record.value) or read_copies(record.value)):
                    refused.append((record, str(error)))
                if isinstance(error, OffScale):
                    off_scale.append((Position(record.partition, record.offset), error.mark))
                continue
            if erasures.by_user and erasures.cover(event, at, record.timestamp):
                event, at = Deletion(event.review_id), erased(at)
            elif type(event) is Review and (event.text == UNCHANGED or event.title == UNCHANGED):
                lacking.append(Lacking(event, at))
            events.append(event)
            versions.append(at)
        return decoded

    def complete(self, decoded: Decoded, records: Iterable[Any]) -> None:
        """Call once every earlier batch is stored. It blocks, and may raise Unavailable."""
        if decoded.off_scale:
            stars = [event.stars for event in decoded.events if isinstance(event, Review)]
            self.scale.check(decoded.off_scale, stars)
        if decoded.lacking:
            self._texts.fill(decoded.lacking, list(map(original, records)))

    def score(self, decoded: Decoded) -> Scored:
        events, versions, decisions, refused, *_ = decoded
        reviews = [event for event in events if isinstance(event, Review)]
        scores = self._model.score(reviews) if reviews else []
        results: list[Any] = scores
        if len(reviews) < len(events):
            scored = iter(scores)
            results = [next(scored) if isinstance(event, Review) else event for event in events]
        changes = Changes.of(events, versions, scores, decisions)
        return Scored(results, changes, refused, len([None for review in reviews if review.text]))
