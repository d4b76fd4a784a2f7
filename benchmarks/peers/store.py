"""Peer B's store: running sums in Redis, kept by one Lua call for each 500 reviews.

A review counts once, however often it is delivered. A user's current bias reaches all their
businesses through a sweep, which waits while there is a backlog, so that many changes cost one.

It is spared much that Fairstars does: edits, deletes, votes and moderation; months, surges and
calibration; leaderboards, histograms and lists of reviews; the topic of rating changes; a Cluster;
a limit on one call's length; a change of model or constants; and noticing that Redis lost writes.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from redis import Redis

from benchmarks.peers.formula import PRIOR, K, M
from fairstars.events import ScoredReview
from fairstars.settings import Settings
from fairstars.store.database import pages

_REVIEWS_A_CALL, _USERS_A_CALL = 500, 200
_pack = msgspec.msgpack.Encoder().encode


def outdated_key(settings: Settings) -> str:
    """The set of users who await the sweep."""
    return f"{settings.redis_prefix}:outdated"


class Store:
    def __init__(self, settings: Settings) -> None:
        self._prefix = settings.redis_prefix
        self._seen, self._outdated = f"{self._prefix}:seen", outdated_key(settings)
        self._redis = Redis.from_url(settings.redis_url)
        self._script = self._redis.register_script(Path(__file__).with_suffix(".lua").read_text())

    def add(self, reviews: Sequence[ScoredReview]) -> list[int]:
        """Each review's author's bias, in thousandths."""
        # Packing all first leaves Redis less time to wait between calls.
        packed = [_columns(page) for page in pages(reviews, _REVIEWS_A_CALL)]
        return [bias for columns in packed for bias in self._call(columns, 0)]

    def sweep(self) -> bool:
        """Bring some users' businesses up to date, and say whether others are left."""
        self._call(_columns([]), _USERS_A_CALL)
        return bool(self._redis.exists(self._outdated))

    def _call(self, columns: bytes, users: int) -> list[int]:
        return self._script(
            [self._seen, self._outdated], [self._prefix, K, M, PRIOR, users, columns]
        )


def _columns(reviews: Sequence[ScoredReview]) -> bytes:
    stars = [int(review.stars * 1000 + 0.5) for review in reviews]
    residuals = [
        review.predicted_stars is not None and given - int(review.predicted_stars * 1000 + 0.5)
        for review, given in zip(reviews, stars, strict=True)
    ]
    ids = [review.review_id for review in reviews]
    users = [review.user_id or False for review in reviews]
    return _pack([ids, users, [review.business_id for review in reviews], stars, residuals])
