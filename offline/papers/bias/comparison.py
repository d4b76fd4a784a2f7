"""Each learner on each preparation, with and without the user id."""

from collections.abc import Mapping

import numpy as np

from offline.evaluation.confusion import confusion
from offline.findings import Cell, Finding, Table
from offline.papers.bias.data import Data
from offline.papers.bias.learners import EPOCHS, PERCEPTRON, SOFTMAX, SVM, Learner
from offline.papers.bias.preparations import NEGATION, STEMS

_Variant = tuple[str, bool]


def perceptron(data: Data) -> Finding:
    rows, _ = _compare(data, PERCEPTRON, {})
    return Finding(
        f"Above 3 stars or not, after {EPOCHS} epochs. The paper's test error is 0.145, and 0.137 "
        f"with the user id.{_user_note(data)}",
        [_table(PERCEPTRON, [row[:-1] for row in rows])],
    )


def softmax(data: Data) -> Finding:
    return _five_stars(data, SOFTMAX, {}, "The paper's test error is about 0.49.")


def linear_svm(data: Data) -> Finding:
    paper = {(STEMS, False): 0.942, (NEGATION, False): 0.946, (NEGATION, True): 0.910}
    return _five_stars(
        data, SVM, paper, "MSE is of the predicted class. The paper's best has 0.19 in training."
    )


def _five_stars(
    data: Data, learner: Learner, paper: Mapping[_Variant, float], note: str
) -> Finding:
    rows, guesses = _compare(data, learner, paper)
    matrices = [
        confusion(title, data.stars[data.test], guesses[NEGATION, user_id])
        for title, user_id in (("Negation", False), ("Negation and user id", True))
        if (NEGATION, user_id) in guesses
    ]
    with_user = f" ({learner.chosen_c(data, True):g} with the user id)" if data.users_repeat else ""
    return Finding(
        f"Five classes, with C {learner.chosen_c(data, False):g}{with_user}, chosen inside the "
        f"training reviews. {note}{_user_note(data)}",
        [
            _table(learner, rows if paper else [row[:-1] for row in rows]),
            *(table for table, _ in matrices),
        ],
        [plot for _, plot in matrices],
    )


def _compare(
    data: Data, learner: Learner, paper: Mapping[_Variant, float]
) -> tuple[list[tuple[Cell, ...]], dict[_Variant, np.ndarray]]:
    learner.require_classes(data)
    labels = learner.labels(data)
    train, test = labels[data.train], labels[data.test]
    mode = np.bincount(train).argmax()
    losses = (learner.loss(part, np.full(len(part), mode)) for part in (train, test))
    rows: list[tuple[Cell, ...]] = [("Commonest class", "no", *losses, None)]
    guesses = {}
    for preparation in data.words:
        for user_id in (False, True) if data.users_repeat else (False,):
            fitted, guess = learner.predict(data, preparation, user_id, data.train, data.test)
            guesses[preparation, user_id] = guess
            losses = (learner.loss(*pair) for pair in ((train, fitted), (test, guess)))
            theirs = paper.get((preparation, user_id))
            rows.append((preparation, "yes" if user_id else "no", *losses, theirs))
    return rows, guesses


def _table(learner: Learner, rows: list[tuple[Cell, ...]]) -> Table:
    losses = (f"{part} {learner.loss_name}" for part in ("Training", "Test", "Paper test"))
    return Table("Preparations", ("Words", "User id", *losses)[: len(rows[0])], rows)


def _user_note(data: Data) -> str:
    return "" if data.users_repeat else " No user has two reviews, so the user id is not tried."
