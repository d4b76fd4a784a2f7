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
from fairstars.store.writing.arrays import KEY, blank, join
from fairstars.text.fingerprint import fingerprints
from fairstars.versions import event_time


class Changes(NamedTuple):
    """A row key and a head for each event, and the ids behind all their keys.

    A head of generation 0 is no version of its review. A version itself may be all zeros.
    """

    keys: np.ndarray
    heads: np.ndarray
    ids: dict[bytes, str]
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
        pairs: list[tuple[bytes, Any]] = list(zip(versions, events, strict=True))
        review_ids = [event.review_id for _, event in pairs]
        keys, heads = row_keys("review", review_ids), blank(REVIEW, len(pairs))
        ids = dict(zip(keys, review_ids, strict=True))
        heads["version"] = [version for version, _ in pairs]
        heads["generation"] = 1
        if rows := [row for row, (_, event) in enumerate(pairs) if isinstance(event, Review)]:
            columns = _columns([pairs[row] for row in rows], scores, ids)
            chosen = np.array(rows)
            for name, values in columns.items():
                heads[name][chosen] = values
        for row, (at, event) in enumerate(pairs if len(rows) < len(pairs) else ()):
            if isinstance(event, VoteCount):
                heads["version"][row], heads["generation"][row] = b"", 0
                heads["votes_version"][row] = at
                heads["helpful_votes"][row] = event.helpful_votes
                heads["total_votes"][row] = event.total_votes
        return cls(np.array(keys, KEY), heads, ids, decisions)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        keys, heads, named, decisions = zip(*parts, strict=True)
        ids: dict[bytes, str] = {}
        for each in named:
            ids |= each
        return cls(join(keys), join(heads), ids, [*chain(*decisions)])


def _columns(
    reviews: Sequence[tuple[bytes, Review]], scores: Sequence[ScoredReview], ids: dict[bytes, str]
) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    named: dict[Any, list[Any]] = {
        "user": [review.user_id for _, review in reviews],
        "business": [review.business_id for _, review in reviews],
    }
    for kind, theirs in named.items():
        columns[kind] = row_keys(kind, theirs)
        ids.update(zip(columns[kind], theirs, strict=True))
    figures = [(s.stars, s.predicted_stars or 0, s.consensus, s.helpfulness * 10) for s in scores]
    stars, predicted, consensus, helpfulness = np.floor(np.array(figures).T * 1000 + 0.5)
    return columns | {
        "written": [written_at(review, round(event_time(at) * 1000)) for at, review in reviews],
        "stars": stars,
        "residual": np.where(predicted > 0, stars - predicted, NO_RESIDUAL),
        "consensus": consensus,
        "helpfulness": helpfulness,
        "text": fingerprints([review.text for _, review in reviews]),
        "votes_version": [at if _counts_votes(review) else b"" for at, review in reviews],
        "helpful_votes": [review.helpful_votes or 0 for _, review in reviews],
        "total_votes": [review.total_votes or 0 for _, review in reviews],
    }


def _counts_votes(review: Review) -> bool:
    """Most new reviews come with 0 of 0, which is not worth its room. In an edit, it is a reset."""
    return bool(review.total_votes) or (review.total_votes == 0 and review.updated_at is not None)
