"""Ratings and biases: the settings that they are made with, and their batch computation."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec import Struct

from fairstars import formula as formulas
from fairstars.events import Review, ScoredReview
from fairstars.formula import NO_RESIDUAL, PAPER, UNDATED, Formula, Month, nearest
from fairstars.mapping import Mapping
from fairstars.settings import CONSTANTS, Settings

if TYPE_CHECKING:
    from fairstars.model import Model

# A small site's calibration leans on the model's, as if that came from so many reviews.
_MODEL_REVIEWS = 100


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


class SiteTotals(NamedTuple):
    """Sums over a site's live reviews, in thousandths."""

    reviews: int = 0
    star_sum: int = 0
    residuals: int = 0
    residual_sum: int = 0


class RatingSettings(NamedTuple):
    """All that a rating depends on besides the reviews. `formula` has the model's calibration."""

    model: str
    formula: Formula
    mapping: Mapping = Mapping()

    @classmethod
    def of(cls, settings: Settings, model: "Model") -> Self:
        base = model.formula
        if settings.formula == "paper":
            base = PAPER._replace(site_mean=base.site_mean)
        given = {
            # An int where a float belongs would make Numba compile the store again.
            constant: type(getattr(base, constant))(value)
            for setting, constant in CONSTANTS.items()
            if (value := getattr(settings, setting)) is not None
        }
        return cls(model.id, base._replace(**given), Mapping.of(settings))


def calibrated(formula: Formula, site: SiteTotals) -> Formula:
    """The model's formula, with a site's own mean star and mean residual, each to 0.01 star."""
    if not formula.calibrate:
        return formula
    mean = (site.star_sum + _MODEL_REVIEWS * formula.site_mean) / (site.reviews + _MODEL_REVIEWS)
    residual = site.residual_sum / (site.residuals + _MODEL_REVIEWS)
    return formula._replace(
        site_mean=formulas.applied(mean), site_residual=formulas.applied(residual)
    )


def thousandths(stars: float) -> int:
    return nearest(stars * 1000)


def written_at(review: Review, timestamp_ms: int = 0) -> int:
    """When a review was written, in epoch milliseconds, given its record's timestamp."""
    seconds = review.updated_at if review.created_at is None else review.created_at
    if seconds is None:
        return UNDATED if review.backfill else max(timestamp_ms, UNDATED)
    return int(seconds * 1000) if seconds > 0.001 else 1


class Rated(NamedTuple):
    """A review, reduced to what ratings depend on."""

    user_id: str | None
    business_id: str
    written: int
    stars: int
    residual: int
    consensus: int

    @classmethod
    def of(cls, review: ScoredReview, written: int) -> Self:
        stars, predicted = thousandths(review.stars), review.predicted_stars
        residual = NO_RESIDUAL if predicted is None else stars - thousandths(predicted)
        consensus = thousandths(review.consensus)
        return cls(review.user_id, review.business_id, written, stars, residual, consensus)


def site_totals(reviews: Iterable[Rated]) -> SiteTotals:
    count = star_sum = residuals = residual_sum = 0
    for review in reviews:
        count, star_sum = count + 1, star_sum + review.stars
        if review.residual != NO_RESIDUAL:
            residuals, residual_sum = residuals + 1, residual_sum + review.residual
    return SiteTotals(count, star_sum, residuals, residual_sum)


def count_votes(
    reviews: Iterable[Rated], formula: Formula
) -> tuple[dict[str, list[Month]], dict[str, UserBias]]:
    """Each business's months, in order and not yet weighed, and each user's bias."""
    by_user: dict[str | None, list[Rated]] = defaultdict(list)
    for review in reviews:
        by_user[review.user_id].append(review)
    users = {}
    months: dict[str, dict[int, Month]] = defaultdict(dict)
    for user, theirs in by_user.items():
        newest: dict[str, Rated] = {}
        for review in theirs:
            if formulas.supersedes(review, newest.setdefault(review.business_id, review)):
                newest[review.business_id] = review
        bias = 0.0
        if user is not None:
            residuals = [review.residual for review in theirs if review.residual != NO_RESIDUAL]
            bias = formulas.bias(formula, sum(residuals), len(residuals), len(newest))
            users[user] = UserBias(user, len(residuals), nearest(bias) / 1000)
        for review in newest.values() if user is not None and formula.one_vote else theirs:
            number = formulas.month_of(review.written)
            month = months[review.business_id].setdefault(number, Month(number))
            formulas.count_vote(month, review, formulas.applied(bias), 1)
    return {business: [own[n] for n in sorted(own)] for business, own in months.items()}, users


def recompute(
    reviews: Iterable[Rated], formula: Formula
) -> tuple[dict[str, Rating], dict[str, UserBias]]:
    """Every rating and bias, from the live version of each review, with `formula` as it is."""
    live, stars, ratings = list(reviews), defaultdict(list), {}
    for review in live:
        stars[review.business_id].append(review.stars)
    months, users = count_votes(live, formula)
    for business, given in stars.items():
        formulas.weigh(formula, months[business])
        figures = sum(given) / len(given), *formulas.rate(formula, months[business])
        ratings[business] = Rating(business, len(given), *(nearest(x) / 1000 for x in figures))
    return ratings, users


def rate_site(
    reviews: Sequence[Rated], formula: Formula
) -> tuple[dict[str, Rating], dict[str, UserBias]]:
    """What workers come to, if these are all of a site's reviews and `formula` is the model's."""
    return recompute(reviews, calibrated(formula, site_totals(reviews)))
