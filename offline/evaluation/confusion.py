"""A confusion matrix of stars, as a table and as a plot."""

import numpy as np
from sklearn.metrics import confusion_matrix

from offline.findings import Table
from offline.findings.plots import Confusion


def confusion(title: str, actual: np.ndarray, predicted: np.ndarray) -> tuple[Table, Confusion]:
    """Both arrays hold whole stars."""
    counts = confusion_matrix(actual, predicted, labels=range(1, 6))
    header = ("Given", *(f"Predicted {star}" for star in range(1, 6)))
    rows = [(star, *row) for star, row in enumerate(counts.tolist(), 1)]
    return (
        Table(title, header, rows, plotted=True),
        Confusion(title, "Predicted stars", "Given stars", counts),
    )
