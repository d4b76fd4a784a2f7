"""Does adjustment help? Predict a business's later mean from its first reviews."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fairstars.ratings import Rating, Rule, applied
from offline.evaluation.residuals import Rated, paper_rule
from offline.evaluation.statistics import grouped, mse_change
from offline.findings import Finding, Table, require
from offline.findings.plots import Bars
from offline.metrics import mse, spearman

FIRST = 3
FEWEST_LATER = 7
# Koren's shrinkage of a user's offset in his baseline for the Netflix Prize.
_KOREN_K = 10

_Residual = Callable[[Rated], int | None]


class _Histories:
    """Each user's residuals, from which those of one business can be taken out."""

    def __init__(self, rows: Sequence[Rated], residual: _Residual) -> None:
        self._users: dict[str | None, list[int]] = defaultdict(lambda: [0, 0])
        self._edges: dict[tuple[str | None, str], list[int]] = defaultdict(lambda: [0, 0])
        for row in rows:
            if row.user_id is not None and (value := residual(row)) is not None:
                for totals in self._users[row.user_id], self._edges[row.user_id, row.business_id]:
                    totals[0] += value
                    totals[1] += 1

    def rate(self, first: Sequence[Rated], residual: _Residual, rule: Rule) -> Rating:
        """A business's rating as if `first` were all its reviews."""
        business, bias_sum = first[0].business_id, 0
        for user in (row.user_id for row in first if row.user_id is not None):
            own = (residual(row) for row in first if row.user_id == user)
            known = [value for value in own if value is not None]
            (total, count), (here, count_here) = self._users[user], self._edges[user, business]
            bias_sum += applied(
                rule.bias(total - here + sum(known), count - count_here + len(known))
            )
        return rule.rating(business, len(first), sum(row.stars for row in first), bias_sum)


def _plain(rows: Sequence[Rated], rule: Rule) -> Rating:
    return rule.rating(rows[0].business_id, len(rows), sum(row.stars for row in rows), 0)


def _text_residual(row: Rated) -> int | None:
    return row.residual


def _against(mean: Callable[[str], float]) -> _Residual:
    """Koren's residual: stars less the business's shrunken mean. It reads no text."""
    return lambda row: row.stars - round(mean(row.business_id) * 1000)


def predictions(rows: Sequence[Rated], rule: Rule) -> tuple[np.ndarray, dict[str, list[float]]]:
    """Each large enough business's later mean, and each method's prediction of it."""
    businesses = grouped(rows, lambda row: row.business_id)
    means = {business: _plain(own, rule).ranking for business, own in businesses.items()}
    by_text = _Histories(rows, _text_residual)
    by_stars = _Histories(rows, _against(means.__getitem__))
    koren_rule = replace(rule, k=_KOREN_K, min_reviews=1)
    later, methods = [], defaultdict(list)
    for business, own in businesses.items():
        dated = sorted((row for row in own if row.created_at is not None), key=_time)
        if len(dated) < FIRST + FEWEST_LATER:
            continue
        first = dated[:FIRST]
        plain, ours = _plain(first, rule), by_text.rate(first, _text_residual, rule)
        koren = by_stars.rate(first, _against({business: plain.ranking}.__getitem__), koren_rule)
        later.append(_plain(dated[FIRST:], rule).raw)
        for method, value in {
            "Raw mean": plain.raw,
            "Paper's rule": by_text.rate(first, _text_residual, paper_rule(rule)).adjusted,
            "Fairstars adjusted": ours.adjusted,
            "Bayesian average": plain.ranking,
            "Koren baseline": koren.ranking,
            "Fairstars ranking": ours.ranking,
        }.items():
            methods[method].append(value)
    return np.array(later), dict(methods)


def _time(row: Rated) -> float:
    return row.created_at or 0


def adjustment(rows: Sequence[Rated], rule: Rule) -> Finding:
    least = FIRST + FEWEST_LATER
    require(sum(row.created_at is not None for row in rows), least, "reviews with a date")
    require(sum(row.user_id is not None for row in rows), 1, "review with a user id")
    later, methods = predictions(rows, rule)
    require(len(later), 5, f"businesses with {least} or more dated reviews")
    errors = {method: mse(later, values) ** 0.5 for method, values in methods.items()}
    changes = [
        (ours, other, mse_change(later, methods[other], methods[ours]))
        for ours, other in (
            ("Fairstars adjusted", "Raw mean"),
            ("Fairstars ranking", "Bayesian average"),
            ("Fairstars ranking", "Koren baseline"),
        )
    ]
    verdicts = ("beats", "cannot be told from", "loses to")
    return Finding(
        f"For {len(later):,} businesses with {least} or more dated reviews, the first {FIRST} "
        "predict the raw mean of the rest. A user's bias comes from all their reviews except "
        "that business's later ones. The last three methods shrink towards the prior "
        f"({rule.prior:.2f} stars, with the weight of {rule.m:g} reviews); the first three do "
        "not. Koren's baseline takes each user's offset from stars alone. Pulling any estimate "
        "towards the middle lowers RMSE; Spearman says whether the order of businesses is better. "
        "Margins are 95% intervals.",
        [
            Table(
                "Methods",
                ("Method", "RMSE", "Spearman"),
                [(name, errors[name], spearman(later, values)) for name, values in methods.items()],
            ),
            Table(
                "Paired differences",
                ("Method", "Against", "MSE change", "Margin"),
                [(ours, other, *change) for ours, other, change in changes],
            ),
        ],
        [Bars("Error in the later mean", "RMSE, in stars", "", errors, "Fairstars ranking")],
        " ".join(f'"{a}" {change.verdict(*verdicts)} "{b}".' for a, b, change in changes),
    )
