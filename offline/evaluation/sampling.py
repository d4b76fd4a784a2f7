"""A seeded sample of any number of reviews, in one pass and bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b

from fairstars.events import Review
from fairstars.versions import version

# A group gives at most this share of a sample before the other groups have had their turn.
_LARGEST_GROUP = 0.05


@dataclass(frozen=True)
class Sample:
    reviews: list[Review]
    seen: int
    complete: bool
    seed: int

    def describe(self, things: str, groups: str) -> str:
        if self.complete:
            return f"All {len(self.reviews):,} {things}"
        return (
            f"A sample of {len(self.reviews):,} from {self.seen:,} {things} "
            f"(drawn by {groups}, seed {self.seed})"
        )


def author(review: Review) -> str:
    """A key for the review's user. Each anonymous review has its own."""
    return f"user {review.user_id}" if review.user_id else f"review {review.review_id}"


def sample_groups(
    reviews: Iterable[Review], group: Callable[[Review], str], limit: int, seed: int
) -> Sample:
    """Up to `limit` reviews in seeded order, with each group kept together where it fits.

    Of two versions of a review the newer is kept. At most twice `limit` are held at once.
    """

    def lot(key: str) -> bytes:
        return blake2b(f"{seed} {key}".encode(errors="replace"), digest_size=8).digest()

    held: dict[str, tuple[bytes, Review]] = {}
    seen, complete = 0, True
    for seen, review in enumerate(reviews, 1):  # noqa: B007 (the count is returned)
        earlier = held.get(review.review_id)
        if earlier is None or version(review, 0, 0, 0) >= version(earlier[1], 0, 0, 0):
            held[review.review_id] = lot(group(review)) + lot(review.review_id), review
        if len(held) >= 2 * limit:
            held, complete = _first(held, limit), False
    kept = [review for _, review in _first(held, limit).values()]
    return Sample(kept, seen, complete and len(held) <= limit, seed)


def _first(held: dict[str, tuple[bytes, Review]], limit: int) -> dict[str, tuple[bytes, Review]]:
    taken: Counter[bytes] = Counter()
    largest = max(int(limit * _LARGEST_GROUP), 1)
    turns = []
    for lots, review in sorted(held.values(), key=lambda entry: entry[0]):
        turns.append((taken[lots[:8]] // largest, lots, review))
        taken[lots[:8]] += 1
    turns.sort(key=lambda entry: entry[0])
    return {review.review_id: (lots, review) for _, lots, review in turns[:limit]}
