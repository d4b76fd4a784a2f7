"""Write to the store with no Kafka and no model."""

import itertools
from typing import NamedTuple

from fairstars import Deletion, Review, ScoredReview
from fairstars.events import Features
from fairstars.formula import Formula
from fairstars.moderation import Decision
from fairstars.ratings import Rated, RatingSettings, written_at
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.sweep import settle
from fairstars.versions import version

SETTINGS = RatingSettings("test", Formula(site_mean=3700))
MONTH = 30.4375 * 86400
_offsets = itertools.count()


class Scored(NamedTuple):
    review: Review
    score: ScoredReview
    month: int | None

    @property
    def review_id(self):
        return self.review.review_id

    @property
    def rated(self):
        return Rated.of(self.score, written_at(self.review))


def scored(id, business, stars, user=None, predicted=None, month=600, helpfulness=0.5, **more):
    """A review written in the middle of a month, counted from 1970, or None for no date."""
    consensus, created = more.pop("consensus", 0), month and (month + 0.5) * MONTH
    review = Review(id, business, stars, user, created_at=created, backfill=True, **more)
    score = (predicted, None, helpfulness, 0, Features(0, 0, 0, 0, 0), "test", consensus)
    return Scored(review, ScoredReview(id, business, user, stars, *score), month)


def at_time(seconds):
    """A version that is newer than every earlier one of the same time."""
    return version(Deletion("", updated_at=seconds), 2_000_000_000_000, 0, next(_offsets))


def changes(events, versions=None):
    """By default, as the newest versions."""
    pairs = list(zip(versions or [at_time(1) for _ in events], events, strict=True))
    others = [pair for pair in pairs if not isinstance(pair[1], Decision)]
    return Changes.of(
        [event.review if isinstance(event, Scored) else event for _, event in others],
        [at for at, _ in others],
        [event.score for event in events if isinstance(event, Scored)],
        [pair for pair in pairs if isinstance(pair[1], Decision)],
    )


def drain(writer):
    settle(writer, lambda _: None)


def write(writer, events):
    written = writer.write(changes(events))
    drain(writer)
    return written


def assert_leaders(queries, ratings, users, limit=10, offset=0):
    for board, rows, score in [
        (queries.top, ratings, lambda r: r.ranking),
        (queries.most_moved, ratings, lambda r: round(abs(r.adjusted - r.raw), 3)),
        (queries.harshest, users, lambda u: -u.bias),
        (queries.most_generous, users, lambda u: u.bias),
    ]:
        best = sorted((s for s in map(score, rows.values()) if s > 0), reverse=True)
        assert list(map(score, board(limit, offset))) == best[offset : offset + limit]
