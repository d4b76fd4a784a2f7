"""The paper's main table (baselines, SVMs and forests), and its feature importances."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import accuracy_score, f1_score, mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from offline.findings import Cell, Finding, Table, require
from offline.findings.plots import Bars
from offline.papers.helpfulness.data import TREES, Data
from offline.papers.helpfulness.features import NAMES

HEADER = ("Model", "MSE", "Accuracy", "F1")

# The authors' own figures: MSE, accuracy and F1, and their forest's largest importances.
_PAPER: dict[str, tuple[Cell, ...]] = {
    "Mean or mode": (0.0847, 0.470, None),
    "RBF SVM, paper's settings": (0.0583, 0.577, 0.678),
    "Forest": (0.0477, 0.754, 0.737),
}
_PAPER_IMPORTANCES = {"Length": 0.41, "ARI": 0.21, "1 star": 0.15, "Comparatives": 0.12}

# A kernel SVM's training time grows with the square of its rows.
_SEARCH_ROWS = 1500
_KERNEL_ROWS = 8000
_C, _GAMMA, _EPSILON = [0.1, 1, 10], [0.01, 0.1, 1], [0.1, 0.3]


def require_both_classes(data: Data) -> None:
    helpful = data.helpful[data.train[:_SEARCH_ROWS]]
    require(int(helpful.sum()), 5, "helpful training reviews")
    require(int((~helpful).sum()), 5, "unhelpful training reviews")


def figures(data: Data, ratios: Any, helpful: Any) -> tuple[float, float, float]:
    """The columns of HEADER, from predictions for the test reviews."""
    truth = data.helpful[data.test]
    return (
        mean_squared_error(data.ratios[data.test], ratios),
        accuracy_score(truth, helpful),
        f1_score(truth, helpful, zero_division=0),
    )


def compare(data: Data) -> Finding:
    require_both_classes(data)
    x, train, few = data.features, data.train, data.train[:_KERNEL_ROWS]
    chosen: list[tuple[Cell, ...]] = []

    def predict(model: Any, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return model.fit(x[rows], labels[rows]).predict(x[data.test])

    def tuned(name: str, model: Any, labels: np.ndarray, rows: np.ndarray, **grid: Any) -> Any:
        best = _search(model, grid, x[train[:_SEARCH_ROWS]], labels[train[:_SEARCH_ROWS]])
        settings = best["svm"].get_params()
        chosen.append((name, ", ".join(f"{key} {settings[key]:g}" for key in grid)))
        return predict(best, labels, rows)

    linear_svr = LinearSVR(loss="squared_epsilon_insensitive", dual=False)
    classes = RandomForestClassifier(100, random_state=data.seed)
    results = {
        "Mean or mode": (
            predict(DummyRegressor(), data.ratios, train),
            predict(DummyClassifier(), data.helpful, train),
        ),
        "Linear SVM, grid search": (
            tuned("Linear SVR", linear_svr, data.ratios, train, C=_C, epsilon=[0, *_EPSILON]),
            tuned("Linear SVC", LinearSVC(dual=False), data.helpful, train, C=_C),
        ),
        "RBF SVM, grid search": (
            tuned("RBF SVR", SVR(), data.ratios, few, C=_C, gamma=_GAMMA, epsilon=_EPSILON),
            tuned("RBF SVC", SVC(), data.helpful, few, C=_C, gamma=_GAMMA),
        ),
        "RBF SVM, paper's settings": (
            predict(SVR(C=1, gamma=0.1, epsilon=0.3), data.ratios, few),
            predict(SVC(C=1, gamma=0.1), data.helpful, few),
        ),
        "Forest": (data.forest.predict(x[data.test]), predict(classes, data.helpful, train)),
    }
    rows: list[tuple[Cell, ...]] = [
        (name, *figures(data, *guesses), *_PAPER.get(name, (None,) * 3))
        for name, guesses in results.items()
    ]
    return Finding(
        f"The 11 features. MSE is of a regressor (SVR; {TREES} trees), accuracy and F1 of a "
        "classifier (SVC; 100 trees). Grid search uses 3 folds of up to "
        f"{_SEARCH_ROWS:,} training reviews, and standardised features. The paper's settings are "
        "C 1, gamma 0.1 and epsilon 0.3, on the features as they are. RBF models are fitted on "
        f"{len(few):,} reviews.",
        [
            Table("Test figures", (*HEADER, "Paper MSE", "Paper accuracy", "Paper F1"), rows, 4),
            Table("Chosen by grid search", ("Model", "Settings"), chosen),
        ],
    )


def _search(model: Any, grid: dict[str, list[float]], x: np.ndarray, y: np.ndarray) -> Pipeline:
    return (
        GridSearchCV(
            Pipeline([("scale", StandardScaler()), ("svm", model)]),
            {f"svm__{key}": values for key, values in grid.items()},
            scoring="accuracy" if y.dtype == bool else "neg_mean_squared_error",
            cv=3,
        )
        .fit(x, y)
        .best_estimator_
    )


def importances(data: Data) -> Finding:
    shuffled = permutation_importance(
        data.forest,
        data.features[data.test],
        data.ratios[data.test],
        scoring="neg_mean_squared_error",
        n_repeats=2,
        random_state=data.seed,
    ).importances_mean
    impurity = data.forest.feature_importances_
    order = np.argsort(-impurity)
    rows = [(NAMES[i], impurity[i], _PAPER_IMPORTANCES.get(NAMES[i]), shuffled[i]) for i in order]
    return Finding(
        "The regression forest. Impurity importance is the paper's measure; it is taken in "
        "training, so it also credits a feature with many values for fitting noise. The last "
        "column is how much test MSE rises when the feature is shuffled.",
        [Table("Features", ("Feature", "Impurity", "Paper impurity", "MSE rise"), rows, 4)],
        [
            Bars("In training", "Impurity importance", "", {row[0]: row[1] for row in rows}),
            Bars("In test", "MSE rise when shuffled", "", {row[0]: row[3] for row in rows}),
        ],
    )
