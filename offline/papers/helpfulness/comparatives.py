"""Open point: should comparatives be divided by log(words), not by words?"""

import numpy as np
from sklearn.metrics import mean_squared_error

from offline.evaluation.statistics import mse_change
from offline.findings import Finding, Table
from offline.metrics import spearman
from offline.papers.helpfulness.data import VARIANT_TREES, Data
from offline.papers.helpfulness.features import replaced

_PAPER, _LOG = "Divided by words (the paper's)", "Divided by log(words)"


def normalisations(data: Data) -> Finding:
    counts, rows, actual = data.counts, data.rows, data.ratios[data.test]
    variants = {
        _PAPER: counts.comparatives / counts.words,
        _LOG: counts.comparatives / np.log1p(counts.words),
        "Not divided": counts.comparatives,
        "Left out": np.zeros(len(counts.words)),
    }
    guesses = {
        name: data.usual
        if name == _PAPER
        else data.variant(replaced(data.features, "Comparatives", values))
        for name, values in variants.items()
    }
    changes = {name: mse_change(actual, data.usual, guess) for name, guess in guesses.items()}
    verdict = changes[_LOG].verdict("helps", "makes no clear difference", "hurts")
    return Finding(
        f"Forests of {VARIANT_TREES} trees, with each form as the comparative feature. The log is "
        "of 1 + words, so that one word is allowed. Margins are 95% intervals.",
        [
            Table(
                "Forms",
                ("Form", "Spearman with the ratio", "With length", "MSE", "MSE change", "Margin"),
                [
                    (
                        name,
                        spearman(data.ratios[rows], values[rows]),
                        spearman(counts.characters[rows], values[rows]),
                        mean_squared_error(actual, guesses[name]),
                        *changes[name],
                    )
                    for name, values in variants.items()
                ],
                digits=4,
            )
        ],
        answer=f"Dividing by log(words) {verdict}: MSE {changes[_LOG]:.4f}.",
    )
