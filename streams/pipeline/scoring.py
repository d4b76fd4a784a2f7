"""Turn records into scored reviews, other changes and dead letters."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, Self

import msgspec

from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Event, Review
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
from fairstars.store.writing.arrays import pieces_of
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.kernels.memory import Strings
from fairstars.versions import Position, erased
from streams.kafka.registry import Registry
from streams.kafka.sink import Record
from streams.pipeline.erasures import Erasures
from streams.pipeline.scale_guard import ScaleGuard

_encoder = msgspec.json.Encoder()


class Scored(NamedTuple):
    """It holds no object for each review, as a backlog's write waits for many.

    `keys` has the id of each of `changes`' rows. `lines` has a line of JSON for each review, which
    lacks what only the store can say.
    """

    keys: list[Strings]
    lines: list[bytes]
    changes: Changes
    refused: list[tuple[Any, str]]
    texts: int  # how many of the reviews have one

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        keys, lines, changes, refused, texts = zip(*parts, strict=True)
        return cls(
            [*chain(*keys)],
            [*chain(*lines)],
            Changes.joined(changes),
            [*chain(*refused)],
            sum(texts),
        )


class Outputs:
    """Records for the scored topic, given the store's answers. A stale version gets none.

    Each is made as it is read, so a large write's are never all in memory.
    """

    def __init__(self, scored: Scored, biases: Sequence[int | None]) -> None:
        self._scored, self._biases = scored, biases

    def __bool__(self) -> bool:
        return self._biases.count(None) < len(self._biases)

    def __iter__(self) -> Iterator[Record]:
        states = self._scored.changes.states
        keys = chain.from_iterable(map(pieces_of, self._scored.keys))
        lines = chain.from_iterable(each.split(b"}\n")[:-1] for each in self._scored.lines)
        columns = states["stars"].tolist(), states["generation"].tolist(), self._biases
        for key, stars, is_version, bias in zip(keys, *columns, strict=True):
            line = next(lines) if stars else None
            if is_version and bias is not None:
                yield key, line and line + _ending(stars, bias)


@lru_cache(1 << 14)
def _ending(stars: int, bias: int) -> bytes:
    """The last fields of a ScoredReview."""
    adjusted = vote(stars, bias) if bias else stars
    return b"," + _encoder.encode({"user_bias": bias / 1000, "adjusted_stars": adjusted / 1000})[1:]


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
        changes = Changes.of(events, versions, scores, decisions)
        texts = len([None for review in reviews if review.text])
        return Scored(
            [changes.ids[0].ids], [_encoder.encode_lines(scores)], changes, refused, texts
        )
