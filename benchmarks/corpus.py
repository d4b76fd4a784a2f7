"""The user's reviews, grown to any count and bent into other shapes."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.events import Deletion, Review
from fairstars.model import Model
from offline.evaluation.trained import trained_on
from offline.reading import read_events

HEAVY_USER, HEAVY_BUSINESS = "heavy-user", "heavy-business"
_FEWEST, _MOST = 1_000, 500_000
_FIRST_DAY, _FIVE_YEARS = 1_500_000_000, 5 * 365 * 86_400


class Corpus:
    """A file's reviews, without those whose text the starter model was trained on."""

    def __init__(self, file: Path) -> None:
        events = itertools.islice(read_events([str(file)]), _MOST)
        by_id = {event.review_id: event for event in events if isinstance(event, Review)}
        self.file = file
        reviews = list(by_id.values())
        unseen = ~trained_on(reviews, Model.load())
        self.reviews = list(_dated(list(itertools.compress(reviews, unseen))))
        if sum(bool(review.text) for review in self.reviews) < _FEWEST:
            raise FairstarsError(
                f"{file} has fewer than {_FEWEST:,} reviews with a text that is new to the model"
            )
        self._left_out = len(by_id) - len(self.reviews)
        users = {review.user_id or review.review_id for review in self.reviews}
        self.reviews_a_user = len(self.reviews) / len(users)

    def describe(self) -> str:
        count, businesses = len(self.reviews), {review.business_id for review in self.reviews}
        characters = sum(len(review.text or "") for review in self.reviews) / count
        return (
            f"{self.file.name}: {count:,} reviews, {self.reviews_a_user:.1f} a user and "
            f"{count / len(businesses):.1f} a business, {characters:,.0f} characters a text. "
            f"Left out, as the model was trained on them: {self._left_out:,}."
        )

    def sample(self, count: int) -> list[Review]:
        """Up to `count` reviews, evenly spaced: a file's first are seldom typical of it."""
        total = len(self.reviews)
        count = min(count, total)
        return [self.reviews[i * total // count] for i in range(count)]

    def _of_some_users(self, count: int) -> list[Review]:
        """Up to `count` reviews, in order. Users are taken whole, so that each keeps as many."""
        if count >= len(self.reviews):
            return self.reviews
        lots = [crc32((review.user_id or review.review_id).encode()) for review in self.reviews]
        chosen = sorted(range(len(lots)), key=lots.__getitem__)[:count]
        return [self.reviews[i] for i in sorted(chosen)]

    def grown(self, count: int) -> Iterator[Review]:
        """Copies of the file, each with its own reviews, users and businesses."""
        for copy, start in enumerate(range(0, count, len(self.reviews))):
            mark = f"~{copy:x}"
            for review in self._of_some_users(count - start):
                yield replace(
                    review,
                    review_id=review.review_id + mark,
                    business_id=review.business_id + mark,
                    user_id=review.user_id and review.user_id + mark,
                )

    def edited(self, count: int) -> Iterator[Review | Deletion]:
        """`count` events, of which each tenth deletes or rewrites an earlier review."""
        draw, untouched = random.Random(0).randrange, list[Review]()
        for i, review in enumerate(self.grown(count - count // 10), 1):
            yield review
            untouched.append(review)
            if i % 9 == 0:
                old = untouched.pop(draw(len(untouched)))
                later = (old.created_at or 0) + 1
                if i % 2:
                    yield Deletion(old.review_id, updated_at=later)
                else:
                    yield replace(old, stars=6 - old.stars, text=review.text, updated_at=later)

    def lopsided(self, count: int) -> Iterator[Review]:
        """Every other review is of one business."""
        for i, review in enumerate(self.grown(count)):
            yield replace(review, business_id=HEAVY_BUSINESS) if i % 2 else review

    def heavy(self, by_user: int, of_business: int) -> Iterator[Review]:
        """One user's reviews of different businesses, one business's reviews, and some others."""
        count = 2 * by_user + of_business
        theirs = {i * count // by_user for i in range(by_user)}
        for i, review in enumerate(self.grown(count)):
            if i in theirs:
                yield replace(review, user_id=HEAVY_USER, business_id=f"b{i}")
            elif i - 1 in theirs:
                yield review
            else:
                yield replace(review, business_id=HEAVY_BUSINESS)

    def with_length(self, count: int, characters: int) -> Iterator[Review]:
        """Reviews whose texts are cut from the file's texts, run together."""
        prose = " ".join(review.text or "" for review in self.sample(20_000))
        prose *= 2 * characters // len(prose) + 1
        draw = random.Random(0).randrange
        for review in self.grown(count):
            start = draw(len(prose) - characters)
            yield replace(review, text=prose[start : start + characters])


def _dated(reviews: list[Review]) -> Iterator[Review]:
    """Undated reviews are spread over five years. In one month, they would cost less to rate."""
    for i, review in enumerate(reviews):
        spread = _FIRST_DAY + i * _FIVE_YEARS // len(reviews)
        yield replace(
            review, created_at=review.created_at or review.updated_at or spread, updated_at=None
        )
