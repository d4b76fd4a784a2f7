"""The ratio against each feature, and SMOG and Fog against ARI."""

import numpy as np
from sklearn.metrics import mean_squared_error

from offline.evaluation.statistics import mse_change
from offline.findings import Finding, Table
from offline.findings.plots import Lines, Scatter
from offline.metrics import spearman, whole_stars
from offline.papers.helpfulness.data import VARIANT_TREES, Data
from offline.papers.helpfulness.features import replaced

_RATIO = "Helpful ratio"


def trends(data: Data) -> Finding:
    rows, counts = data.rows, data.counts
    ratios, stars = data.ratios[rows], whole_stars(data.stars[rows])
    given = np.unique(stars).tolist()
    means = [ratios[stars == star].mean() for star in given]
    length, ari = counts.characters[rows], counts.ari[rows]
    index = (counts.comparatives / counts.words)[rows]
    columns = {"Stars": stars, "Length": length, "ARI": ari, "Comparatives": index}
    return Finding(
        "All distinct reviews. The plots show up to 2,000 of them, without the extremes.",
        [
            Table(
                "Correlation with the ratio",
                ("Feature", "Spearman"),
                [(name, spearman(ratios, values)) for name, values in columns.items()],
            )
        ],
        [
            Lines("Ratio against stars", "Stars", f"Mean {_RATIO.lower()}", given, {"mean": means}),
            Scatter("Ratio against length", "Characters", _RATIO, length, ratios, log_x=True),
            Scatter("Ratio against ARI", "ARI", _RATIO, ari, ratios),
            Scatter("Ratio against comparatives", "Comparatives / words", _RATIO, index, ratios),
        ],
    )


def readability(data: Data) -> Finding:
    counts, rows, actual = data.counts, data.rows, data.ratios[data.test]
    others = {"SMOG": counts.smog, "Fog": counts.fog}
    guesses = {"ARI": data.usual} | {
        name: data.variant(replaced(data.features, "ARI", score)) for name, score in others.items()
    }
    return Finding(
        f"Each score takes ARI's place in a forest of {VARIANT_TREES} trees. Syllables are "
        "estimated from spelling. Margins are 95% intervals. The paper found that both track ARI.",
        [
            Table(
                "Scores",
                ("Score", "Spearman with ARI", "With the ratio", "MSE", "MSE change", "Margin"),
                [
                    (
                        name,
                        spearman(counts.ari[rows], score[rows]),
                        spearman(data.ratios[rows], score[rows]),
                        mean_squared_error(actual, guesses[name]),
                        *mse_change(actual, data.usual, guesses[name]),
                    )
                    for name, score in ({"ARI": counts.ari} | others).items()
                ],
                digits=4,
            )
        ],
        [
            Scatter(f"{name} against ARI", "ARI", name, counts.ari[rows], score[rows])
            for name, score in others.items()
        ],
    )
