"""Score and rate a file's events with no servers."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from fairstars.errors import FairstarsError
from fairstars.events import END_OF_TIME, Event, Review, ScoredReview, VoteCount
from fairstars.formula import Formula
from fairstars.model import Model
from fairstars.ratings import Rated, Rating, UserBias, rate_site, written_at
from fairstars.versions import version
from offline.history import as_history

_BATCH = 1000
_LATEST_MS = int(END_OF_TIME * 1000)
_Item = TypeVar("_Item")


def scored_batches(reviews: Iterable[Review], model: Model) -> Iterator[list[ScoredReview]]:
    """Score reviews in their order, in constant memory."""
    for batch in _batches(reviews, model):
        yield model.score(batch)


def live_reviews(events: Iterable[Event], model: Model) -> list[Rated]:
    """The reviews that publishing these events as history would leave live."""
    newest: dict[str, tuple[bytes, Rated | None]] = {}
    changes = (event for event in as_history(events) if not isinstance(event, VoteCount))
    for batch in _batches(enumerate(changes), model):
        scores = iter(model.score([event for _, event in batch if isinstance(event, Review)]))
        for offset, event in batch:
            rated = Rated.of(next(scores), written_at(event)) if isinstance(event, Review) else None
            order = version(event, 0 if event.backfill else _LATEST_MS, 0, offset)
            if event.review_id not in newest or order > newest[event.review_id][0]:
                newest[event.review_id] = order, rated
    return [rated for _, rated in newest.values() if rated is not None]


def rate(
    events: Iterable[Event], model: Model, formula: Formula
) -> tuple[dict[str, Rating], dict[str, UserBias]]:
    """The ratings and biases that publishing these events as history would leave in Redis."""
    return rate_site(live_reviews(events, model), formula)


def _batches(items: Iterable[_Item], model: Model) -> Iterator[list[_Item]]:
    """Lists of items. If the source fails, the items before the failure still come out."""
    batch: list[_Item] = []
    source, size = iter(items), min(_BATCH, model.reviews_within(1))
    try:
        while True:
            batch.extend(islice(source, size))
            if not batch:
                return
            yield batch
            batch = []
    except FairstarsError:
        if batch:
            yield batch
        raise
