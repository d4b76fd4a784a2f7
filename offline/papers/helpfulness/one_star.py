"""Open point: why does one star matter? Is it the text, the star, or the disagreement?"""

import numpy as np

from offline.findings import Cell, Finding, Table, require
from offline.findings.plots import Lines
from offline.metrics import whole_stars
from offline.papers.helpfulness.data import Data
from offline.papers.helpfulness.features import matrix

_FEWEST_OTHERS = 3
_FEWEST_IN_CELL = 10
_CONSENSUS = {"below 3": (0, 3), "3 to 4": (3, 4), "4 or more": (4, 6)}


def one_star(data: Data) -> Finding:
    rows = data.rows
    stars, ratios = whole_stars(data.stars[rows]), data.ratios[rows]
    require(int((stars == 1).sum()), _FEWEST_IN_CELL, "voted one-star reviews")
    require(int((stars > 1).sum()), _FEWEST_IN_CELL, "voted reviews with more than one star")
    given = np.unique(stars).tolist()
    means = [ratios[stars == star].mean() for star in given]
    same_text = [_with_star(data, star) for star in given]
    lengths = data.counts.characters[rows]
    by_star = [
        (star, int(own.sum()), round(np.median(lengths[own])), mean, expected)
        for star, mean, expected in zip(given, means, same_text, strict=True)
        for own in [stars == star]
    ]
    others = _others_mean(data)[rows]
    by_consensus: list[list[Cell]] = []
    series = {}
    for name, (low, high) in _CONSENSUS.items():
        cells = [ratios[(stars == star) & (others >= low) & (others < high)] for star in given]
        series[name] = [c.mean() if len(c) >= _FEWEST_IN_CELL else np.nan for c in cells]
        by_consensus.append([name, len(cells[0]), *series[name]])
    answer = (
        f"One-star reviews have a mean ratio of {means[0]:.2f}, against {means[-1]:.2f} at "
        f"{given[-1]} stars. With length, ARI and comparatives held the same, the forest gives "
        f"{same_text[0]:.2f} against {same_text[-1]:.2f}."
    )
    agreeing, dissenting = series["below 3"][0], series["4 or more"][0]
    if np.isfinite(agreeing + dissenting):
        answer += (
            f" One star gets {agreeing:.2f} where the other reviews average below 3, and "
            f"{dissenting:.2f} where they average 4 or more."
        )
    columns = [f"Ratio at {star}" for star in given]
    return Finding(
        '"Same text" gives every test review that star, and averages the forest\'s predictions. '
        f"The second table is of businesses with {_FEWEST_OTHERS} or more other reviews in the "
        f"files, voted or not; a cell needs {_FEWEST_IN_CELL} reviews.",
        [
            Table(
                "By star", ("Stars", "Reviews", "Median characters", "Ratio", "Same text"), by_star
            ),
            Table(
                "By the other reviews", ("Their mean", "One-star reviews", *columns), by_consensus
            ),
        ],
        [
            Lines(
                "By star", "Stars", "Mean ratio", given, {"found": means, "same text": same_text}
            ),
            Lines("By the other reviews' mean", "Stars", "Mean ratio", given, series),
        ],
        answer,
    )


def _with_star(data: Data, star: int) -> float:
    features = matrix(data.counts, np.full(len(data.stars), star))
    return float(data.forest.predict(features[data.test]).mean())


def _others_mean(data: Data) -> np.ndarray:
    """The mean stars of the other reviews of each review's business, or NaN if they are few."""
    totals = np.array([data.businesses.get(r.business_id, (0, 0)) for r in data.reviews], float)
    others = np.where(totals[:, 1] > _FEWEST_OTHERS, totals[:, 1] - 1, np.nan)
    return (totals[:, 0] - data.stars) / others
