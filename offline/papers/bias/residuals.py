"""The histogram of users' bias, and how much it depends on what the model has seen."""

import numpy as np
from sklearn.model_selection import GroupKFold

from fairstars.formula import PAPER
from offline.evaluation.bias import SPREAD_HEADER, bias_histogram, spread
from offline.evaluation.residuals import biases, rated
from offline.evaluation.sampling import author
from offline.findings import Finding, Table, require
from offline.papers.bias.data import Data
from offline.papers.bias.learners import SVM
from offline.papers.bias.preparations import NEGATION

_FOLDS = 5


def bias(data: Data) -> Finding:
    active = int((data.users.getnnz(axis=0) >= PAPER.min_reviews).sum())
    require(active, _FOLDS, f"users with {PAPER.min_reviews} or more reviews")
    SVM.require_classes(data)
    everything = np.arange(len(data.reviews))
    unseen = np.zeros(len(everything))
    authors = [author(review) for review in data.reviews]
    for train, test in GroupKFold(_FOLDS).split(everything, groups=authors):
        unseen[test] = SVM.predict(data, NEGATION, False, train, test)[1]
    guesses = {
        "User unseen": unseen,
        "Mostly seen in training": SVM.predict(data, NEGATION, False, data.train, everything)[1],
        "Seen, with user id": SVM.predict(data, NEGATION, True, data.train, everything)[1],
    }
    found = {name: biases(rated(data.reviews, guess), PAPER) for name, guess in guesses.items()}
    deviations = [np.std(values) for values in found.values()]
    return Finding(
        "A bias is the mean of (stars - the linear SVM's star) for a user with more than 5 "
        f'reviews. "User unseen" predicts in {_FOLDS} folds grouped by user; the others use the '
        "model from the random split. The paper found most biases within 1 star.",
        [Table("Spread", ("Reviews", *SPREAD_HEADER), [(n, *spread(v)) for n, v in found.items()])],
        [bias_histogram(name, values) for name, values in found.items()],
        f"Bias has a standard deviation of {deviations[0]:.2f} stars when the model has not seen "
        f"the user, and {deviations[2]:.2f} when it has seen their id and most of their reviews.",
    )
