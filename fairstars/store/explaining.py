"""Say how a business's raw mean became its adjusted rating."""

import functools
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fairstars import formula as formulas
from fairstars.formula import NO_RESIDUAL, UNDATED, Formula, Month, nearest
from fairstars.moderation import Versioned, accepted_months
from fairstars.ratings import Rated, Rating
from fairstars.results import Adjustment, Influence, RatingMonth, Step
from fairstars.store.database import Database
from fairstars.store.decisions import decisions_on
from fairstars.store.keys import row_key
from fairstars.store.layout import BUSINESS, BUSINESS_ITEM, MONTH, Contribution


class Business:
    """One business's row, read once, with its months weighed."""

    def __init__(self, database: Database, formula: Formula, id: str) -> None:
        self._database, self._formula, self._id = database, formula, id
        self._key = row_key("business", id)
        [self._row] = database.rows("business", [self._key])
        self._totals = BUSINESS.one(self._row.state)
        self._months = self._summed_months() if self._row.items else [*MONTH.each(self._row.months)]
        if self._months:
            formulas.weigh(formula, self._months)

    def _votes(self) -> list[Contribution]:
        items = BUSINESS_ITEM.each(self._database.items(self._key, self._row))
        return [item for item in items if not (item.hidden or item.repeat)]

    def _summed_months(self) -> list[Month]:
        """A small business stores none."""
        return summed_months(self._votes(), decisions_on(self._database, self._key))

    def months(self) -> list[RatingMonth]:
        return [
            RatingMonth(
                month_name(month.month),
                month.votes,
                nearest(formulas.vote_total(self._formula, month) / month.votes) / 1000,
                round(month.weight, 3),
                month.held,
            )
            for month in self._months
        ]

    def why(self, limit: int, offset: int) -> Adjustment | None:
        totals, months = self._totals, self._months
        if not totals.reviews:
            return None
        votes = sum(month.votes for month in months)
        values = [totals.raw] * 4
        if votes:
            unheld, formula = (
                [replace(month) for month in months],
                self._formula._replace(surges=False),
            )
            formulas.weigh(formula, unheld)
            values[1:] = (
                nearest(sum(month.star_sum for month in months) / votes),
                nearest(sum(formulas.vote_total(formula, month) for month in months) / votes),
                nearest(formulas.rate(formula, unheld)[0]),
            )
        values.append(totals.adjusted)
        held = [month for month in months if month.held]
        details = {
            "repeats": f"{_counted(totals.reviews - votes, 'earlier review')} by the same people",
            "bias": f"{totals.harsh:,} harsh and {_counted(totals.generous, 'generous reviewer')}",
            "age": _ages(months, self._formula),
            "surges": f"{_counted(len(held), 'month')} held down, "
            f"with {_counted(sum(month.votes for month in held), 'vote')}",
        }
        steps = [
            Step(cause, (after - before) / 1000, after / 1000, detail)
            for (cause, detail), before, after in zip(
                details.items(), values, values[1:], strict=False
            )
        ]
        reviewers = self._reviewers(offset + limit, votes)[offset:] if limit else []
        others = (totals.adjusted - totals.raw) / 1000 - sum(each.effect for each in reviewers)
        figures = totals.raw / 1000, totals.adjusted / 1000, totals.ranking / 1000
        return Adjustment(
            Rating(self._id, totals.reviews, *figures),
            steps,
            *(totals.reviews - votes, totals.harsh, totals.generous, len(held)),
            reviewers,
            round(others, 6) + 0.0,
        )

    def _reviewers(self, depth: int, votes: int) -> list[Influence]:
        if not (self._totals.harsh or self._totals.generous):
            return []
        items = self._database.items(self._key, self._row)
        fields = BUSINESS_ITEM.only(items, "other", "stars", "hidden", "repeat", "bias")
        biased = [
            (user, stars, bias)
            for user, stars, hidden, repeat, bias in fields
            if bias and not (hidden or repeat)
        ]
        shift, moved = functools.cache(self._shift), defaultdict[bytes, int](int)
        for user, stars, bias in biased:
            moved[user] += shift(stars, bias)
        sizes = [(abs(size), user) for user, size in moved.items() if size]
        most = [user for _, user in heapq.nlargest(depth, sizes)]
        named = set(most)
        theirs = [(user, bias) for user, _, bias in biased if user in named]
        counts, biases = Counter(user for user, _ in theirs), dict(theirs)
        return [
            Influence(
                row.id, counts[user], biases[user] / 1000, round(moved[user] / votes / 1000, 6)
            )
            for user, row in zip(most, self._database.rows("user", most), strict=True)
        ]

    def _shift(self, stars: int, bias: int) -> int:
        """What taking a bias out adds to one vote."""
        vote = Rated(None, self._id, UNDATED, stars, NO_RESIDUAL, 0)
        formulas.count_vote(alone := Month(UNDATED), vote, bias, 1)
        return formulas.vote_total(self._formula, alone) - stars


def summed_months(votes: Iterable[Contribution], decisions: Iterable[Versioned]) -> list[Month]:
    """A business's months in order, not yet weighed."""
    accepted = set(accepted_months(decisions))
    months: dict[int, Month] = {}
    for vote in votes:
        number = formulas.month_of(vote.written)
        if number not in months:
            months[number] = Month(number, accepted=number in accepted)
        formulas.count_vote(months[number], vote, vote.bias, 1)
    return [months[number] for number in sorted(months)]


def month_name(month: int) -> str | None:
    """As in 2024-03, or None for history with no date."""
    year, within = divmod(month - 1, 12)
    return None if month == UNDATED else f"{1970 + year}-{within + 1:02}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _ages(months: list[Month], formula: Formula) -> str:
    if len(months) < 2 or not formula.half_life:
        return "every vote counts alike"
    first, last = month_name(months[0].month) or "undated", month_name(months[-1].month)
    return f"newer votes count more, from {first} to {last}"
