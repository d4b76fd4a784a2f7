"""How users' biases are spread, and whether a bias says anything about the next review."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairstars.ratings import Rule
from offline.evaluation.residuals import Rated, biases, paper_rule, residuals_by_user
from offline.evaluation.statistics import mse_change
from offline.findings import Cell, Finding, Table, require
from offline.findings.plots import Histogram
from offline.metrics import mse

SPREAD_HEADER = ("Users", "Mean", "Standard deviation", "Share within 1 star")
_OTHER_K = (0, 2, 5, 10, 20)


def spread(values: Sequence[float]) -> tuple[Cell, ...]:
    within = float(np.mean(np.abs(values) <= 1))
    return len(values), float(np.mean(values)), float(np.std(values)), within


def bias_histogram(title: str, values: Sequence[float]) -> Histogram:
    return Histogram(title, "Bias in stars (harsh to generous)", "Users", values)


def bias_spread(rows: Sequence[Rated], rule: Rule) -> Finding:
    rules = {"Fairstars": rule, "Paper's rule": paper_rule(rule)}
    found = {name: values for name, each in rules.items() if (values := biases(rows, each))}
    require(len(found.get("Fairstars", ())), 1, "user with a bias")
    return Finding(
        f"A bias is the sum of a user's residuals / (n + {rule.k:g}), for n of "
        f"{rule.min_reviews} or more. The paper's rule is the plain mean, for n above 5.",
        [Table("Spread", ("Rule", *SPREAD_HEADER), [(n, *spread(v)) for n, v in found.items()])],
        [bias_histogram(name, values) for name, values in found.items()],
    )


def bias_persistence(rows: Sequence[Rated], rule: Rule) -> Finding:
    ordered = sorted(rows, key=lambda row: row.created_at or 0)
    users = [values for values in residuals_by_user(ordered).values() if len(values) > 1]
    require(len(users), 20, "users with two or more reviews")
    last = np.array([values[-1] for values in users]) / 1000
    rules = {"Paper's rule": paper_rule(rule), "Fairstars": rule}
    rules |= {f"With k = {k}": replace(rule, k=k) for k in _OTHER_K if k != rule.k}
    guesses = {"No bias": np.zeros(len(users))} | {
        name: np.array([each.bias(sum(values[:-1]), len(values) - 1) for values in users]) / 1000
        for name, each in rules.items()
    }
    changes = {name: mse_change(last, 0, guess) for name, guess in guesses.items()}
    verdict = changes["Fairstars"].verdict("better than", "no better or worse than", "worse than")
    return Finding(
        f"For {len(users):,} users with two or more reviews, the bias from their other reviews "
        "predicts the residual of their last (of any one, without dates). Margins are 95% "
        f"intervals. Fairstars has k = {rule.k:g}, which --bias-k sets.",
        [
            Table(
                "Last residual",
                ("Rule", "MSE", "MSE change", "Margin"),
                [(name, mse(last, guess), *changes[name]) for name, guess in guesses.items()],
            )
        ],
        answer=f"A user's bias predicts their next residual {verdict} assuming no bias.",
    )
