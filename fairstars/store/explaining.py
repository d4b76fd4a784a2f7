"""Say how a business's raw mean became its adjusted rating."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from fairstars import formula as formulas
from fairstars.formula import UNDATED, Formula, Month, nearest
from fairstars.moderation import Versioned, accepted_months
from fairstars.ratings import Rating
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
        self._head = BUSINESS.one(self._row.head)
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
        head, months = self._head, self._months
        if not head.reviews:
            return None
        votes = sum(month.votes for month in months)
        values = [head.raw] * 4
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
        values.append(head.adjusted)
        held = [month for month in months if month.held]
        details = {
            "repeats": f"{_counted(head.reviews - votes, 'earlier review')} by the same people",
            "bias": f"{head.harsh:,} harsh and {_counted(head.generous, 'generous reviewer')}",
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
        others = (head.adjusted - head.raw) / 1000 - sum(each.effect for each in reviewers)
        figures = head.raw / 1000, head.adjusted / 1000, head.ranking / 1000
        return Adjustment(
            Rating(self._id, head.reviews, *figures),
            steps,
            *(head.reviews - votes, head.harsh, head.generous, len(held)),
            reviewers,
            round(others, 6) + 0.0,
        )

    def _reviewers(self, depth: int, votes: int) -> list[Influence]:
        moved, counts, biases = Counter[bytes](), Counter[bytes](), {}
        for vote in self._votes():
            if vote.bias:
                formulas.count_vote(alone := Month(UNDATED), vote, vote.bias, 1)
                moved[vote.other] += formulas.vote_total(self._formula, alone) - vote.stars
                counts[vote.other] += 1
                biases[vote.other] = vote.bias
        most = heapq.nlargest(depth, filter(moved.get, moved), key=lambda u: (abs(moved[u]), u))
        return [
            Influence(
                row.id, counts[user], biases[user] / 1000, round(moved[user] / votes / 1000, 6)
            )
            for user, row in zip(most, self._database.rows("user", most), strict=True)
        ]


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
