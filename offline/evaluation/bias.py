"""How users' biases are spread, and whether a bias says anything about the next review."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import mean_squared_error

from fairstars.formula import PAPER, Formula, bias
from fairstars.ratings import Rated, calibrated, site_totals
from offline.evaluation.later import oldest_first
from offline.evaluation.residuals import biases, readable
from offline.evaluation.statistics import grouped, mse_change
from offline.findings import Cell, Finding, Table, require
from offline.findings.plots import Histogram

SPREAD_HEADER = ("Users", "Mean", "Standard deviation", "Share within 1 star")
_OTHER_K = (0, 2, 5, 10, 20)


def spread(values: Sequence[float]) -> tuple[Cell, ...]:
    within = float(np.mean(np.abs(values) <= 1))
    return len(values), float(np.mean(values)), float(np.std(values)), within


def bias_histogram(title: str, values: Sequence[float]) -> Histogram:
    return Histogram(title, "Bias in stars (harsh to generous)", "Users", values)


def bias_spread(rows: Sequence[Rated], formula: Formula) -> Finding:
    rules = {"Fairstars": formula, "Paper's rule": PAPER}
    found = {name: values for name, each in rules.items() if (values := biases(rows, each))}
    require(len(found.get("Fairstars", ())), 1, "user with a bias")
    return Finding(
        f"A bias is the sum of a user's n residuals / (n + {formula.k:g}), at most "
        f"{formula.max_bias:g} stars either way, once they have reviewed {formula.min_businesses} "
        "or more businesses. The paper's rule is the plain mean, for n above 5.",
        [Table("Spread", ("Rule", *SPREAD_HEADER), [(n, *spread(v)) for n, v in found.items()])],
        [bias_histogram(name, values) for name, values in found.items()],
    )


def bias_persistence(rows: Sequence[Rated], formula: Formula, seed: int) -> Finding:
    formula = calibrated(formula, site_totals(rows))
    by_user = grouped(oldest_first(readable(rows), seed), lambda row: row.user_id)
    users = [own for own in by_user.values() if _businesses(own[:-1]) >= formula.min_businesses]
    require(len(users), 20, f"users with a review after {formula.min_businesses} businesses")
    last = np.array([own[-1].residual - formula.site_residual for own in users]) / 1000
    rules = {"Paper's rule": PAPER._replace(site_residual=formula.site_residual)}
    rules["Fairstars"] = formula
    rules |= {f"With k = {k}": formula._replace(k=k) for k in _OTHER_K if k != formula.k}
    histories = [
        (sum(row.residual for row in own[:-1]), len(own) - 1, _businesses(own[:-1]))
        for own in users
    ]
    guesses = {"No bias": np.zeros(len(users))} | {
        name: np.array([bias(each, *history) for history in histories]) / 1000
        for name, each in rules.items()
    }
    changes = {name: mse_change(last, 0, guess) for name, guess in guesses.items()}
    verdict = changes["Fairstars"].verdict("better than", "no better or worse than", "worse than")
    return Finding(
        f"For {len(users):,} users who had a bias before their last review (any one, without "
        "dates), that bias predicts its residual. Margins are 95% intervals. Fairstars has "
        f"k = {formula.k:g}, which --bias-k sets.",
        [
            Table(
                "Last residual",
                ("Rule", "MSE", "MSE change", "Margin"),
                [
                    (name, mean_squared_error(last, guess), *changes[name])
                    for name, guess in guesses.items()
                ],
            )
        ],
        answer=f"A user's bias predicts their next residual {verdict} assuming no bias.",
    )


def _businesses(rows: Sequence[Rated]) -> int:
    return len({row.business_id for row in rows})
