"""Open point: do users write more helpful reviews as they go on?"""

import numpy as np

from offline.evaluation.statistics import estimate, grouped
from offline.findings import Finding, Table, require
from offline.findings.plots import Lines
from offline.metrics import spearman
from offline.papers.helpfulness.data import Data

STAGES = 5


def careers(data: Data) -> Finding:
    reviews = data.reviews
    dated = [row for row in data.rows if reviews[row].created_at is not None]
    require(len(dated), STAGES, "voted reviews with a date")
    dated.sort(key=lambda row: reviews[row].created_at)
    users = grouped(dated, lambda row: reviews[row].user_id).values()
    long = [np.array(rows) for rows in users if len(rows) >= STAGES]
    require(len(long), 10, f"users with {STAGES} or more dated, voted reviews")

    def by_stage(values: np.ndarray) -> np.ndarray:
        """A row for each user, with their mean in each stage of their career."""
        return np.array([[values[s].mean() for s in np.array_split(r, STAGES)] for r in long])

    ratios = by_stage(data.ratios)
    votes = by_stage(np.array([review.total_votes for review in reviews]))
    lengths = by_stage(data.counts.characters)
    stages = list(range(1, STAGES + 1))
    curves = {
        "upper quartile": np.quantile(ratios, 0.75, axis=0),
        "mean": ratios.mean(axis=0),
        "lower quartile": np.quantile(ratios, 0.25, axis=0),
    }
    change = estimate(ratios[:, -1] - ratios[:, 0])
    verdict = change.verdict("falls", "does not clearly change", "rises")
    return Finding(
        f"{len(long):,} users with {STAGES} or more voted reviews, each cut into {STAGES} stages "
        "by date; every user counts the same. Only voted reviews are seen, and older ones have "
        "had longer to gather votes. The margin is a 95% interval over users.",
        [
            Table(
                "Stages",
                ("Stage", "Mean ratio", "Median votes", "Median characters"),
                [
                    (stage, ratio.mean(), round(np.median(voted)), round(np.median(length)))
                    for stage, ratio, voted, length in zip(
                        stages, ratios.T, votes.T, lengths.T, strict=True
                    )
                ],
            )
        ],
        [Lines("Ratio over a career", "Stage", "Users' mean ratio", stages, curves)],
        f"From a user's first stage to their last, the ratio {verdict}: {change:.3f}. Users' "
        "first two stages rank their last two with Spearman "
        f"{spearman(ratios[:, :2].mean(1), ratios[:, -2:].mean(1)):.2f}.",
    )
