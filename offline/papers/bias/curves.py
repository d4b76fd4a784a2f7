"""Learning curves over the reviews of the k most active users."""

import numpy as np

from offline.evaluation.statistics import grouped
from offline.findings import Cell, Finding, Table, require
from offline.findings.plots import Lines
from offline.papers.bias.data import Data
from offline.papers.bias.learners import PERCEPTRON, SOFTMAX, SVM
from offline.papers.bias.preparations import NEGATION
from offline.papers.splits import split

_FEWEST_REVIEWS = 50
_SERIES = ("Training", "Test", "Training with user id", "Test with user id")


def learning_curves(data: Data) -> Finding:
    by_user = grouped(range(len(data.reviews)), lambda row: data.reviews[row].user_id)
    users = sorted(by_user.values(), key=len, reverse=True)
    require(sum(len(rows) > 1 for rows in users), 10, "users with two or more reviews")
    sizes = sorted({min(10 * 4**power, len(users)) for power in range(12)})
    subsets = {k: np.concatenate(users[:k]) for k in sizes}
    subsets = {k: rows for k, rows in subsets.items() if len(rows) >= _FEWEST_REVIEWS}
    require(len(subsets), 1, f"set of users with {_FEWEST_REVIEWS} reviews between them")
    tables, plots = [], []
    for learner in PERCEPTRON, SOFTMAX, SVM:
        labels, losses = learner.labels(data), []
        for rows in subsets.values():
            parts = [rows[part] for part in split(len(rows), data.seed)]
            losses.append(
                [
                    learner.loss(labels[part], guess)
                    for user_id in (False, True)
                    for part, guess in zip(
                        parts, learner.predict(data, NEGATION, user_id, *parts), strict=True
                    )
                ]
            )
        title = f"{learner.name} {learner.loss_name}"
        lines: list[tuple[Cell, ...]] = [
            (k, len(rows), *row) for (k, rows), row in zip(subsets.items(), losses, strict=True)
        ]
        tables.append(Table(title, ("Top users", "Reviews", *_SERIES), lines, plotted=True))
        series = dict(zip(_SERIES, np.transpose(losses), strict=True))
        plots.append(
            Lines(title, "Most active users", learner.loss_name, list(subsets), series, log_x=True)
        )
    return Finding(
        "The reviews of the sample's k most active users, split at random, with the negation "
        "preparation. The test reviews change with k.",
        tables,
        plots,
    )
