"""Lay a batch of events out for the review step."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from fairstars.events import Event, Review, ScoredReview, VoteCount
from fairstars.formula import NO_RESIDUAL
from fairstars.moderation import Versioned
from fairstars.ratings import written_at
from fairstars.store.keys import row_keys
from fairstars.store.layout import REVIEW
from fairstars.store.writing.arrays import blank, join, key_array, strings
from fairstars.store.writing.ids import Named
from fairstars.text.fingerprint import fingerprints
from fairstars.versions import TIME_BYTES

_VERSION = np.dtype(REVIEW.dtype)["version"]


class Changes(NamedTuple):
    """A row key and a state for each event, and the ids behind all their keys: first their own.

    A state of generation 0 is no version of its review. A version itself may be all zeros.
    """

    keys: np.ndarray
    states: np.ndarray
    ids: list[Named]
    decisions: Sequence[Versioned] = ()

    @classmethod
    def of(
        cls,
        events: Sequence[Event],
        versions: Sequence[bytes],
        scores: Sequence[ScoredReview] = (),
        decisions: Sequence[Versioned] = (),
    ) -> Self:
        """`scores` has one for each event that is a Review."""
        review_ids = [event.review_id for event in events]
        keys, states = key_array(row_keys("review", review_ids)), blank(REVIEW, len(events))
        ids = [Named(keys, strings(list(map(str.encode, review_ids))))]
        states["version"], states["generation"] = np.frombuffer(b"".join(versions), _VERSION), 1
        reviews = [event for event in events if type(event) is Review]
        rows: Any = slice(None)
        if len(reviews) < len(events):
            rows = np.array([type(event) is Review for event in events])
            for row in (~rows).nonzero()[0].tolist():
                if isinstance(event := events[row], VoteCount):
                    states["version"][row], states["generation"][row] = b"", 0
                    states["votes_version"][row] = versions[row]
                    states["helpful_votes"][row] = event.helpful_votes
                    states["total_votes"][row] = event.total_votes
        if reviews:
            for name, values in _columns(reviews, states["version"][rows], scores, ids).items():
                states[name][rows] = values
        return cls(keys, states, ids, decisions)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        keys, states, named, decisions = zip(*parts, strict=True)
        return cls(join(keys), join(states), [*chain(*named)], [*chain(*decisions)])


def _columns(
    reviews: Sequence[Review],
    versions: np.ndarray,
    scores: Sequence[ScoredReview],
    ids: list[Named],
) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    named: dict[Any, list[Any]] = {
        "user": [review.user_id or "" for review in reviews],
        "business": [review.business_id for review in reviews],
    }
    for kind, theirs in named.items():
        distinct: dict[str, int] = {}
        positions = [distinct.setdefault(id, len(distinct)) for id in theirs]
        keys = key_array(row_keys(kind, distinct))
        ids.append(Named(keys, strings(list(map(str.encode, distinct)))))
        columns[kind] = keys[positions]
    figures = (
        [score.stars for score in scores],
        [score.predicted_stars or 0.0 for score in scores],
        [score.consensus for score in scores],
        [score.helpfulness * 10 for score in scores],
    )
    stars, predicted, consensus, helpfulness = np.floor(np.array(figures, float) * 1000 + 0.5)
    # Most new reviews come with 0 of 0, which is not worth its room. In an edit, it is a reset.
    counts_votes = [
        bool(review.total_votes) or (review.total_votes == 0 and review.updated_at is not None)
        for review in reviews
    ]
    if any(counts_votes):
        columns["votes_version"] = np.where(counts_votes, versions, b"")
        columns["helpful_votes"] = [review.helpful_votes or 0 for review in reviews]
        columns["total_votes"] = [review.total_votes or 0 for review in reviews]
    return columns | {
        "written": list(map(written_at, reviews, _event_times_ms(versions).tolist())),
        "stars": stars,
        "residual": np.where(predicted > 0, stars - predicted, NO_RESIDUAL),
        "consensus": consensus,
        "helpfulness": helpfulness,
        "text": fingerprints([review.text for review in reviews]),
    }


def _event_times_ms(versions: np.ndarray) -> np.ndarray:
    return (versions.astype("S8").view(">u8") >> 8 * (8 - TIME_BYTES)).astype(np.int64) // 1000
