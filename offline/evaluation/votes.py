"""The label that helpfulness is judged by."""

from fairstars.events import Review
from offline.metrics import MIN_VOTES


def vote_ratio(review: Review) -> float | None:
    """The share of helpful votes, or None if there are too few to trust."""
    if review.helpful_votes is None or review.total_votes is None:
        return None
    return review.helpful_votes / review.total_votes if review.total_votes >= MIN_VOTES else None
