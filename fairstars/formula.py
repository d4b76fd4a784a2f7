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
MAX_WORDS = 500.0  # the most that all a business's texts together move its ranking

_SURGE = 4  # usual months
_RECENT_VOTES, _RECENT_MONTHS = 50.0, 12  # what a month is compared with
_CONFIRMING_VOTES = 20
_UNDATED_MONTHS = 24  # how long undated history is taken to have lasted
_LOG_HALF = math.log(0.5)


class Formula(NamedTuple):
    """The constants. `half_life` is in months; `site_mean` and `site_residual` in thousandths."""

    k: float = 10.0
    min_reviews: int = 1
    min_businesses: int = 3
    max_bias: float = 0.5
    bounded_votes: bool = True
    one_vote: bool = True
    half_life: float = 24.0
    fade: float = 0.97
    surges: bool = True
    m: float = 5.0
    c: float = 2.5
    d: float = 0.5
    t: float = 0.25
    p: float = 0.0
    v: float = 0.0
    variance: float = 1.0
    calibrate: bool = True
    site_mean: int = 3000
    site_residual: int = 0


# For a model with no consensus head. On its own, `t` made rankings worse on most sites.
HEADLESS = Formula(c=0.0, d=0.0, t=0.0)
# The rule of Yan, Ji and Li: the mean of stars less bias, where a bias is a plain mean residual.
PAPER = Formula(
    k=0.0,
    min_reviews=6,
    min_businesses=1,
    max_bias=4.0,
    bounded_votes=False,
    one_vote=False,
    half_life=0.0,
    surges=False,
    c=0.0,
    d=0.0,
    t=0.0,
    calibrate=False,
)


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
    square_sum: int = 0
    vote_sum: int = 0
    bias_sum: int = 0
    residuals: int = 0
    residual_sum: int = 0
    consensus_sum: int = 0
    accepted: bool = False
    held: bool = False
    weight: float = 0.0


class Pooled(NamedTuple):
    """Weighted sums over a business's votes."""

    weight: float
    votes: float
    scatter: float  # of the stars' squared distances from their mean
    consensus: float
    residual: float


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
    month.square_sum += sign * review.stars * review.stars
    month.vote_sum += sign * vote(review.stars, user_bias)
    month.bias_sum += sign * user_bias
    month.consensus_sum += sign * review.consensus
    if review.residual != NO_RESIDUAL:
        month.residuals += sign
        month.residual_sum += sign * review.residual


def vote_total(formula: Formula, month: Month) -> int:
    """The sum of a month's votes. The paper's rule does not hold each within 1 to 5."""
    return month.vote_sum if formula.bounded_votes else month.star_sum - month.bias_sum


def is_surge(votes: int, gap: float, earlier: float, least: float) -> bool:
    """Are so many votes, whose mean is `gap` from that of the `earlier` votes, a surge?"""
    if votes < max(5.0, least) or earlier < 3:
        return False
    return abs(gap) > 1000 * max(1.0, 3 * math.sqrt(1 / votes + 1 / earlier))


def hold_surges(formula: Formula, months: Sequence[Month]) -> None:
    """Set `held`, and set `weight` to the number of votes that the month counts as."""
    level = earlier = usual = 0.0  # the recent mean, the votes behind it, and a month's votes
    seen, straddles = 0, False
    for index in range(len(months)):
        month = months[index]
        gap = vote_total(formula, month) / month.votes - level
        continues, straddles = straddles, False
        if index + 1 < len(months) and months[index + 1].month == month.month + 1:
            after = months[index + 1]
            gap_after = vote_total(formula, after) / after.votes - level
            votes = month.votes + after.votes
            both = (month.votes * gap + after.votes * gap_after) / votes
            straddles = (
                not (month.accepted or after.accepted)
                and (min(gap, gap_after) > 1000 or max(gap, gap_after) < -1000)
                and is_surge(votes, both, earlier, (_SURGE + 1) * usual)
            )
        # A surge counts as one usual month, even if it lies across two.
        allowed = usual / 2 if continues or straddles else usual
        surge = continues or straddles or is_surge(month.votes, gap, earlier, _SURGE * usual)
        month.held = surge and month.votes > usual and not month.accepted
        month.weight = allowed if month.held else month.votes
        level += gap * month.weight / (earlier + month.weight)
        earlier, seen = min(earlier + month.weight, _RECENT_VOTES), min(seen + 1, _RECENT_MONTHS)
        if index == 0:
            usual = max(month.votes / (_UNDATED_MONTHS if month.month == UNDATED else 1), 1.0)
        else:
            # A held month raises the usual too, slowly, so a lasting change is let in at last.
            change = min(float(month.votes), _SURGE * usual) - usual
            usual += change / (_RECENT_MONTHS if month.held else seen)


def release_confirmed(formula: Formula, months: Sequence[Month]) -> None:
    """Count a held month in full once enough votes of later, ordinary months agree with it."""
    votes = total = 0
    for index in range(len(months) - 1, -1, -1):
        month = months[index]
        own = vote_total(formula, month)
        if not month.held:
            votes, total = votes + month.votes, total + own
        elif votes >= _CONFIRMING_VOTES and abs(own / month.votes - total / votes) <= 500:
            month.held, month.weight = False, float(month.votes)


def weigh(formula: Formula, months: Sequence[Month]) -> None:
    """Set `held` and `weight`. The months are in order, and each has a vote."""
    for month in months:
        month.held, month.weight = False, float(month.votes)
    if formula.surges:
        hold_surges(formula, months)
        release_confirmed(formula, months)
    if not formula.half_life:
        return
    later, age, newest = 0.0, 0, months[len(months) - 1].month
    for index in range(len(months) - 1, -1, -1):
        month = months[index]
        if month.month != UNDATED:
            age = newest - month.month
        elif later:
            age += _UNDATED_MONTHS // 2
        counted = month.weight
        # Not 0.5 ** x, which the compiler rewrites, so that its last bit may differ.
        month.weight *= max(math.exp(_LOG_HALF * age / formula.half_life), formula.fade**later)
        later += counted


def pool(formula: Formula, months: Sequence[Month]) -> Pooled:
    """Add up months that `weigh` has weighed."""
    weight = votes = stars = squares = consensus = residual = 0.0
    for month in months:
        share = month.weight / month.votes
        weight += month.weight
        votes += share * vote_total(formula, month)
        stars, squares = stars + share * month.star_sum, squares + share * month.square_sum
        consensus += share * month.consensus_sum
        residual += share * (month.residual_sum - month.residuals * formula.site_residual)
    votes = min(max(votes, 1000 * weight), 5000 * weight)
    return Pooled(weight, votes, (squares - stars * stars / weight) / 1000, consensus, residual)


def rank(formula: Formula, pooled: Pooled) -> float:
    """A business's `ranking`."""
    weight, m = pooled.weight, formula.m
    prior = formula.site_mean + 1000 * formula.p
    dissent = formula.v * (pooled.scatter - 1000 * formula.variance * max(weight - 1, 0.0))
    words = (formula.d + m * formula.c / (weight + 2)) * pooled.consensus
    moved = min(max((words - formula.t * pooled.residual) / (weight + m), -MAX_WORDS), MAX_WORDS)
    return min(max((pooled.votes + m * prior + dissent) / (weight + m) + moved, 1000.0), 5000.0)


def rate(formula: Formula, months: Sequence[Month]) -> tuple[float, float]:
    """A business's `adjusted` and `ranking`, from months that `weigh` has weighed."""
    pooled = pool(formula, months)
    return pooled.votes / pooled.weight, rank(formula, pooled)
