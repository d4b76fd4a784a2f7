"""Users' residuals and biases, whichever model predicted their stars."""

from collections.abc import Iterable, Sequence

from fairstars.events import Review
from fairstars.formula import NO_RESIDUAL, Formula
from fairstars.ratings import Rated, rate_site, thousandths, written_at


def rated(reviews: Sequence[Review], predicted: Iterable[float]) -> list[Rated]:
    """Reviews whose stars another model than Fairstars' has predicted."""
    rows = []
    for review, guess in zip(reviews, predicted, strict=True):
        stars = thousandths(review.stars)
        facts = written_at(review), stars, stars - thousandths(guess), 0
        rows.append(Rated(review.user_id, review.business_id, *facts))
    return rows


def readable(rows: Iterable[Rated]) -> list[Rated]:
    return [row for row in rows if row.residual != NO_RESIDUAL]


def biases(rows: Sequence[Rated], formula: Formula) -> list[float]:
    """The bias, in stars, of each user who has reviewed enough to have one."""
    businesses: dict[str | None, set[str]] = {}
    for row in rows:
        businesses.setdefault(row.user_id, set()).add(row.business_id)
    return [
        user.bias
        for name, user in rate_site(rows, formula)[1].items()
        if user.count >= formula.min_reviews and len(businesses[name]) >= formula.min_businesses
    ]
