"""Score and rate a file's events with no servers."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from fairstars.errors import FairstarsError
from fairstars.events import Deletion, Review, ScoredReview
from fairstars.model import Model
from fairstars.ratings import Rating, Rule, UserBias, recompute
from fairstars.versions import version
from offline.history import as_history

_BATCH = 1000
_Item = TypeVar("_Item")


def scored_batches(reviews: Iterable[Review], model: Model) -> Iterator[list[ScoredReview]]:
    """Score reviews in their order, in constant memory."""
    for batch in _batches(reviews):
        yield model.score(batch)


def rate(
    events: Iterable[Review | Deletion], model: Model, rule: Rule
) -> tuple[dict[str, Rating], dict[str, UserBias]]:
    """The ratings and biases that publishing these events as history would leave in Redis."""
    newest: dict[str, tuple[bytes, ScoredReview | None]] = {}
    for batch in _batches(enumerate(as_history(events))):
        scores = iter(model.score([event for _, event in batch if isinstance(event, Review)]))
        for offset, event in batch:
            scored = next(scores) if isinstance(event, Review) else None
            if scored is not None:
                scored.star_probabilities = None  # Most of its memory, and no part of a rating.
            order = version(event, 0, 0, offset)
            if event.review_id not in newest or order > newest[event.review_id][0]:
                newest[event.review_id] = order, scored
    return recompute((scored for _, scored in newest.values() if scored is not None), rule)


def _batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """Lists of items. If the source fails, the items before the failure still come out."""
    batch: list[_Item] = []
    source = iter(items)
    try:
        while True:
            batch.extend(islice(source, _BATCH))
            if not batch:
                return
            yield batch
            batch = []
    except FairstarsError:
        if batch:
            yield batch
        raise
