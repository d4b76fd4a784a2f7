"""The paper's three learners. Each predicts a class: polarity, or one of five stars."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import mean_squared_error, zero_one_loss
from sklearn.svm import LinearSVC

from offline.findings import require
from offline.papers.bias.data import Data
from offline.papers.bias.preparations import NEGATION
from offline.papers.splits import split

EPOCHS = 20


@dataclass(frozen=True)
class Learner:
    """A model, the values of C to choose from, and the loss that the paper reports for it."""

    name: str
    build: Callable[[float, int], Any]
    choices: tuple[float, ...]
    loss_name: str
    loss: Callable[[np.ndarray, np.ndarray], float]
    polarity: bool = False

    def labels(self, data: Data) -> np.ndarray:
        return (data.stars > 3).astype(int) if self.polarity else data.stars

    def predict(
        self,
        data: Data,
        preparation: str,
        user_id: bool,
        train: np.ndarray,
        test: np.ndarray,
        c: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit on `train`, and predict both `train` and `test`."""
        labels = self.labels(data)[train]
        if len(set(labels)) == 1:
            return labels, np.full(len(test), labels[0])
        x_train, x_test = data.inputs(preparation, user_id, train, test)
        model = self.build(c or self.chosen_c(data, user_id), data.seed)
        with warnings.catch_warnings():
            # Iterations are capped on purpose, to bound the running time.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(x_train, labels)
        return model.predict(x_train), model.predict(x_test)

    def chosen_c(self, data: Data, user_id: bool) -> float:
        """The C with the least loss on a part of the training reviews, found once."""
        fit, check = (data.train[part] for part in split(len(data.train), data.seed))

        def loss(c: float) -> float:
            _, guess = self.predict(data, NEGATION, user_id, fit, check, c)
            return self.loss(self.labels(data)[check], guess)

        if (self.name, user_id) not in data.chosen:
            data.chosen[self.name, user_id] = min(self.choices, key=loss)
        return data.chosen[self.name, user_id]

    def require_classes(self, data: Data) -> None:
        classes = "polarities (above 3 stars, and not)" if self.polarity else "different stars"
        require(len(set(self.labels(data)[data.train])), 2, classes)


PERCEPTRON = Learner(
    "Perceptron",
    lambda _, seed: Perceptron(max_iter=EPOCHS, tol=None, random_state=seed),
    (1,),
    "error",
    zero_one_loss,
    polarity=True,
)
SOFTMAX = Learner(
    "Softmax",
    lambda c, _: LogisticRegression(C=c, max_iter=150, tol=1e-3),
    (0.01, 0.03, 0.1, 0.3, 1),
    "error",
    zero_one_loss,
)
SVM = Learner(
    "Linear SVM",
    lambda c, seed: LinearSVC(C=c, dual=True, max_iter=200, tol=0.01, random_state=seed),
    (0.003, 0.01, 0.03, 0.1, 0.3),
    "MSE",
    mean_squared_error,
)
