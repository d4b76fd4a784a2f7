"""The user's reviews, grown to any count and bent into other shapes."""

import itertools
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.events import Review
from offline.reading import read_events

HEAVY_USER, HEAVY_BUSINESS = "heavy-user", "heavy-business"
_FEWEST, _MOST = 1_000, 500_000


class Corpus:
    def __init__(self, file: Path) -> None:
        events = itertools.islice(read_events([str(file)]), _MOST)
        by_id = {event.review_id: event for event in events if isinstance(event, Review)}
        self.reviews = list(by_id.values())
        if sum(bool(review.text) for review in self.reviews) < _FEWEST:
            raise FairstarsError(f"{file} has fewer than {_FEWEST:,} reviews with a text")

    def describe(self) -> str:
        characters = sum(len(review.text or "") for review in self.reviews) / len(self.reviews)
        return f"{describe_shape(self.reviews)}, {characters:,.0f} characters a text"

    def sample(self, count: int) -> list[Review]:
        """Up to `count` reviews, evenly spaced: a file's first are seldom typical of it."""
        total = len(self.reviews)
        count = min(count, total)
        return [self.reviews[i * total // count] for i in range(count)]

    def grown(self, count: int, first_copy: int = 0) -> Iterator[Review]:
        """Copies of the file, each with its own reviews, users and businesses."""
        for copy, start in enumerate(range(0, count, len(self.reviews)), first_copy):
            mark = f"~{copy:x}"
            for review in self.sample(count - start):
                yield replace(
                    review,
                    review_id=review.review_id + mark,
                    business_id=review.business_id + mark,
                    user_id=review.user_id and review.user_id + mark,
                )

    def dense(self, count: int) -> Iterator[Review]:
        """About 5 reviews a user and 50 a business, paired at random."""
        draw = random.Random(0).randrange
        for review in self.grown(count):
            user, business = f"u{draw(count // 5):012}", f"b{draw(count // 50):09}"
            yield replace(review, user_id=user, business_id=business)

    def heavy(self, by_user: int, of_business: int) -> Iterator[Review]:
        """One user's reviews of different businesses, spread among the reviews of one business."""
        count = by_user + of_business
        theirs = {i * count // by_user for i in range(by_user)}
        for i, review in enumerate(self.grown(count)):
            if i in theirs:
                yield replace(review, user_id=HEAVY_USER, business_id=f"b{i}")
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


def describe_shape(reviews: Iterable[Review]) -> str:
    pairs = [(review.user_id, review.business_id) for review in reviews]
    users, businesses = (len(set(column)) for column in zip(*pairs, strict=True))
    count = len(pairs)
    return f"{count:,} reviews, {count / users:.1f} a user and {count / businesses:.1f} a business"
