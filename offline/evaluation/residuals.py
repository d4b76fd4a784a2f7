"""Reviews reduced to what bias and ratings depend on, whichever model predicted their stars."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairstars.events import Review
from fairstars.ratings import Rule, thousandths


class Rated(NamedTuple):
    """A review's stars and residual, in thousandths. An unreadable text has no residual."""

    user_id: str | None
    business_id: str
    created_at: float | None
    stars: int
    residual: int | None


def rated(reviews: Sequence[Review], predicted: Iterable[float | None]) -> list[Rated]:
    return [
        Rated(
            review.user_id,
            review.business_id,
            review.created_at,
            stars := thousandths(review.stars),
            None if guess is None else stars - thousandths(guess),
        )
        for review, guess in zip(reviews, predicted, strict=True)
    ]


def residuals_by_user(rows: Iterable[Rated]) -> dict[str, list[int]]:
    users: dict[str, list[int]] = {}
    for row in rows:
        if row.user_id is not None and row.residual is not None:
            users.setdefault(row.user_id, []).append(row.residual)
    return users


def biases(rows: Iterable[Rated], rule: Rule) -> list[float]:
    """The bias, in stars, of each user who has one under the rule."""
    return [
        rule.user(user, sum(residuals), len(residuals)).bias
        for user, residuals in residuals_by_user(rows).items()
        if len(residuals) >= rule.min_reviews
    ]


def paper_rule(rule: Rule) -> Rule:
    """Yan, Ji and Li's rule: the plain mean residual of users with more than five reviews."""
    return replace(rule, k=0, min_reviews=6)
