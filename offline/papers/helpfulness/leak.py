"""Open point: how much do duplicate texts on both sides of the split flatter the score?"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, mean_squared_error

from offline.findings import Finding, Table
from offline.findings.plots import Lines
from offline.papers.helpfulness.data import VARIANT_TREES, Data
from offline.papers.splits import split

INJECTED = (0.1, 0.25, 0.5)


def leak(data: Data) -> Finding:
    natural = len(data.reviews) - len(data.rows)
    steps = [_trial(data, data.rows), *(_trial(data, _inject(data, s)) for s in INJECTED)]
    names = ["Duplicates removed", *(f"{share:.0%} injected" for share in INJECTED)]
    rows = [(name, *step) for name, step in zip(names, steps, strict=True)]
    if natural:
        rows.insert(1, ("As found", *_trial(data, np.arange(len(data.reviews)))))
    leaked, errors, _, accuracies, _ = (np.array(column) for column in zip(*steps, strict=True))
    return Finding(
        f"Forests of {VARIANT_TREES} trees on a random split. An injected share of the rows are "
        "copies of other rows, votes included, as when a shop lists a review under each edition. "
        'A test review is leaked if its text is also in training; "unseen" is the others.',
        [
            Table(
                "Forests",
                ("Data", "Leaked share", "MSE", "MSE unseen", "Accuracy", "Accuracy unseen"),
                rows,
                digits=4,
            )
        ],
        [
            Lines(title, "Share of test reviews leaked", title, leaked, {title: values})
            for title, values in (("MSE", errors), ("Accuracy", accuracies))
        ],
        f"This sample holds {natural:,} duplicates of its own. With {leaked[2]:.0%} of test "
        f"reviews leaked, MSE goes from {errors[0]:.4f} to {errors[2]:.4f}, and accuracy from "
        f"{accuracies[0]:.3f} to {accuracies[2]:.3f}.",
    )


def _inject(data: Data, share: float) -> np.ndarray:
    """As many rows as there are distinct reviews, of which `share` repeat another row."""
    generator = np.random.default_rng(data.seed)
    copies = round(len(data.rows) * share)
    originals = generator.permutation(data.rows)[copies:]
    return np.concatenate((originals, generator.choice(originals, copies)))


def _trial(data: Data, rows: np.ndarray) -> tuple[float, float, float, float, float]:
    train, test = (rows[part] for part in split(len(rows), data.seed))
    unseen = ~np.isin(data.firsts[test], data.firsts[train])
    x = data.features
    ratios = data.fit_forest(x, train, VARIANT_TREES).predict(x[test])
    classifier = RandomForestClassifier(VARIANT_TREES, random_state=data.seed)
    helpful = classifier.fit(x[train], data.helpful[train]).predict(x[test])
    return (
        float(1 - unseen.mean()),
        mean_squared_error(data.ratios[test], ratios),
        mean_squared_error(data.ratios[test][unseen], ratios[unseen]) if unseen.any() else np.nan,
        accuracy_score(data.helpful[test], helpful),
        accuracy_score(data.helpful[test][unseen], helpful[unseen]) if unseen.any() else np.nan,
    )
