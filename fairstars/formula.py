"""The rating formula, as pure functions. docs/ratings.md gives it in symbols.

The client calls them as plain Python, and the store compiles the same code with Numba. So they
use only numbers, attributes and indexing, and allocate nothing. Stars, residuals and biases are
whole thousandths of a star, so that no sum depends on the order of events.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

NO_RESIDUAL = 32767
UNDATED = 0  # the time, and the month, of history that has no date


class Formula(NamedTuple):
    """The constants. `site_mean` and `site_residual` are in thousandths."""

    k: float = 10.0
    min_reviews: int = 1
    min_businesses: int = 3
    max_bias: float = 0.5
    one_vote: bool = True
    half_life: float = 24.0
    fade: float = 0.97
    surges: bool = True
    m: float = 5.0
    c: float = 3.0
    t: float = 0.3
    site_mean: int = 3000
    site_residual: int = 0


class Facts(Protocol):
    """What the formula knows of a review. `written` is in epoch milliseconds."""

    @property
    def written(self) -> int: ...
    @property
    def stars(self) -> int: ...
    @property
    def residual(self) -> int: ...
    @property
    def consensus(self) -> int: ...


@dataclass(slots=True)
class Month:
    """Sums over a business's votes of one month. `held` and `weight` are set by `weigh`."""

    month: int
    votes: int = 0
    star_sum: int = 0
    vote_sum: int = 0
    residuals: int = 0
    residual_sum: int = 0
    consensus_sum: int = 0
    accepted: bool = False
    held: bool = False
    weight: float = 0.0


def nearest(value: float) -> int:
    """Halves go up, where round() would send them to the even side."""
    return math.floor(value + 0.5)


def month_of(written: int) -> int:
    """January 1970 is month 1, in UTC."""
    if written == UNDATED:
        return UNDATED
    # Counted from March, the leap day is last, and the months fall into a regular pattern.
    days = written // 86_400_000 + 719_468
    day = days % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    since_march = (5 * (day - 365 * year - year // 4 + year // 100) + 2) // 153
    return (days // 146_097 * 400 + year - 1970) * 12 + since_march + 3


def supersedes(review: Facts, other: Facts) -> bool:
    """Which of a user's two reviews of one business is their vote: the newer, else the kinder."""
    ours = review.written, review.stars, review.residual, review.consensus
    return ours > (other.written, other.stars, other.residual, other.consensus)


def bias(formula: Formula, residual_sum: int, residuals: int, businesses: int) -> float:
    """The bias of a user with so many residuals, who has reviewed so many businesses."""
    if residuals < formula.min_reviews or businesses < formula.min_businesses:
        return 0.0
    exact = (residual_sum - residuals * formula.site_residual) / (residuals + formula.k)
    return min(max(exact, -1000 * formula.max_bias), 1000 * formula.max_bias)


def applied(exact: float) -> int:
    """Round a bias to 0.01 star, so that most new reviews need not touch earlier businesses."""
    return nearest(exact / 10) * 10


def vote(stars: int, user_bias: int) -> int:
    return min(max(stars - user_bias, 1000), 5000)


def count_vote(month: Month, review: Facts, user_bias: int, sign: int) -> None:
    """Add a vote to its month (sign 1), or take it out (-1). No constant may enter a sum."""
    month.votes += sign
    month.star_sum += sign * review.stars
    month.vote_sum += sign * vote(review.stars, user_bias)
    month.consensus_sum += sign * review.consensus
    if review.residual != NO_RESIDUAL:
        month.residuals += sign
        month.residual_sum += sign * review.residual


def weigh(formula: Formula, months: Sequence[Month]) -> None:
    """Set `held` and `weight`. The months are in order, and each has a vote."""
    earlier, earlier_sum, earlier_months = 0.0, 0.0, 0
    for month in months:
        mean, usual = month.vote_sum / month.votes, earlier / max(earlier_months, 1)
        month.held = (
            formula.surges
            and not month.accepted
            and earlier >= 3
            and month.votes >= max(5, 4 * usual)
            and abs(mean - earlier_sum / earlier)
            > 1000 * max(1, 3 * math.sqrt(1 / month.votes + 1 / earlier))
        )
        month.weight = usual if month.held else month.votes
        earlier, earlier_sum = earlier + month.weight, earlier_sum + month.weight * mean
        earlier_months += 1
    later, newest = 0.0, months[len(months) - 1].month
    for index in range(len(months) - 1, -1, -1):
        month = months[index]
        counted = month.weight
        if formula.half_life:
            aged = 0.5 ** ((newest - month.month) / formula.half_life)
            month.weight *= max(aged, formula.fade**later)
        later += counted


def rate(formula: Formula, months: Sequence[Month]) -> tuple[float, float]:
    """A business's `adjusted` and `ranking`, from months that `weigh` has weighed."""
    weight = total = votes = lean = 0.0
    for month in months:
        share = month.weight / month.votes
        weight, total = weight + month.weight, total + share * month.vote_sum
        residual = month.residual_sum - month.residuals * formula.site_residual
        votes += month.weight
        lean += share * (formula.c * month.consensus_sum - formula.t * residual)
    prior = min(max(formula.site_mean + lean / (votes + 1), 1000), 5000)
    return total / weight, (total + formula.m * prior) / (weight + formula.m)
