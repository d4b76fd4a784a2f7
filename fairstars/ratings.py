"""The rating formulas, in plain Python. The Lua in `store/` is tested against them.

Sums are whole thousandths of a star, so that a result does not depend on the order of events.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct

from fairstars.events import ScoredReview
from fairstars.settings import Settings


class Rating(Struct, frozen=True):
    """A business's live reviews, their mean stars, and that mean without its reviewers' bias."""

    business_id: str
    count: int
    raw: float
    adjusted: float
    ranking: float


class UserBias(Struct, frozen=True):
    """How many stars more than their text implies a user gives, from `count` residuals."""

    user_id: str
    count: int
    bias: float


@dataclass(frozen=True)
class Rule:
    """All that a rating depends on besides the reviews."""

    model: str
    prior: float
    k: float = 2.0
    min_reviews: int = 1
    m: float = 5.0

    @classmethod
    def of(cls, settings: Settings, model: str, prior: float) -> "Rule":
        return cls(model, prior, settings.bias_k, settings.bias_min_reviews, settings.ranking_m)

    def bias(self, residual_sum: int, count: int) -> float:
        """A user's bias in thousandths, from the sum of `count` residuals in thousandths."""
        return residual_sum / (count + self.k) if count >= self.min_reviews else 0

    def user(self, user_id: str, residual_sum: int, count: int) -> UserBias:
        return UserBias(user_id, count, _nearest(self.bias(residual_sum, count)) / 1000)

    def rating(self, business_id: str, count: int, star_sum: int, bias_sum: int) -> Rating:
        """A rating from the sums, in thousandths, of its stars and its authors' applied bias."""
        adjusted = min(max((star_sum - bias_sum) / count, 1000), 5000)
        ranking = (count * adjusted + self.m * thousandths(self.prior)) / (count + self.m)
        stars = (_nearest(value) / 1000 for value in (star_sum / count, adjusted, ranking))
        return Rating(business_id, count, *stars)


def _nearest(value: float) -> int:
    # Halves go up, as in the Lua; round() would send them to the even side.
    return math.floor(value + 0.5)


def thousandths(stars: float) -> int:
    return _nearest(stars * 1000)


def applied(bias: float) -> int:
    """Round a bias to 0.01 star, so that most new reviews need not touch earlier businesses."""
    return _nearest(bias / 10) * 10


def recompute(
    reviews: Iterable[ScoredReview], rule: Rule
) -> tuple[dict[str, Rating], dict[str, UserBias]]:
    """Every rating and bias, from the live version of each review. Reads `reviews` once."""
    residuals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    entries: dict[str, list[tuple[int, str | None]]] = defaultdict(list)
    for review in reviews:
        stars = thousandths(review.stars)
        entries[review.business_id].append((stars, review.user_id))
        if review.user_id is not None:
            totals = residuals[review.user_id]
            if review.predicted_stars is not None:
                totals[0] += stars - thousandths(review.predicted_stars)
                totals[1] += 1
    bias: dict[str | None, int] = {
        user: applied(rule.bias(*totals)) for user, totals in residuals.items()
    }
    ratings = {
        business: rule.rating(
            business,
            len(rows),
            sum(stars for stars, _ in rows),
            sum(bias.get(user, 0) for _, user in rows),
        )
        for business, rows in entries.items()
    }
    return ratings, {user: rule.user(user, *totals) for user, totals in residuals.items()}
