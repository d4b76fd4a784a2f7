"""How well helpful votes are predicted, from which inputs, and whether that sorts a page."""

import numpy as np
from sklearn.metrics import mean_squared_error

from fairstars.model import HELPFULNESS_INPUTS
from fairstars.model.helpfulness import INPUT_GROUPS
from offline.evaluation.scored import Scored
from offline.evaluation.statistics import estimate, grouped
from offline.evaluation.votes import vote_ratio
from offline.findings import Finding, Table, require
from offline.findings.plots import Bars, Lines
from offline.metrics import HELPFUL_RATIO, MIN_VOTES, calibration, helpfulness_figures, spearman

_FEWEST_REVIEWS = 20
_FEWEST_IN_BUSINESS = 3
_SHUFFLES = 3


def _voted(data: Scored) -> tuple[list[int], np.ndarray]:
    """The positions of the reviews with enough votes, and their ratios."""
    ratios = [vote_ratio(review) for review in data.reviews]
    rows = [row for row, ratio in enumerate(ratios) if ratio is not None]
    require(len(rows), _FEWEST_REVIEWS, f"reviews with {MIN_VOTES} or more votes (`total_votes`)")
    return rows, np.array([ratios[row] for row in rows])


def figures(data: Scored) -> Finding:
    rows, ratios = _voted(data)
    predicted = [data.scores[row].helpfulness for row in rows]
    chances = [data.scores[row].helpful_probability for row in rows]
    helpful, ones = ratios > HELPFUL_RATIO, np.ones(len(rows))
    results = {
        "Fairstars": helpfulness_figures(ratios, predicted, chances),
        "Mean or mode": helpfulness_figures(ratios, ones * ratios.mean(), ones * helpful.mean()),
    }
    curves = {
        "Ratio": calibration(ratios, predicted),
        "Probability of being helpful": calibration(helpful, chances),
    }
    return Finding(
        f"Reviews with {MIN_VOTES} or more votes. MSE and Spearman are of the share of helpful "
        f"votes; accuracy and F1 are of that share being above {HELPFUL_RATIO}. The baseline is "
        "these reviews' own.",
        [
            Table(
                "Figures",
                ("Predictor", "Reviews", "MSE", "Spearman", "Accuracy", "F1"),
                [(n, r.reviews, r.mse, r.spearman, r.accuracy, r.f1) for n, r in results.items()],
                digits=4,
            )
        ],
        [
            Lines(
                f"{title}, in tenths",
                "Predicted",
                "Found",
                perfect := [each.predicted for each in bins],
                {"Fairstars": [each.actual for each in bins], "perfect": perfect},
            )
            for title, bins in curves.items()
        ],
    )


def importances(data: Scored) -> Finding:
    rows, ratios = _voted(data)
    inputs = data.model.helpfulness_inputs([data.reviews[row] for row in rows])
    generator = np.random.default_rng(data.seed)

    def error(shuffled: list[int]) -> float:
        changed = inputs.copy()
        changed[:, shuffled] = generator.permutation(inputs[:, shuffled])
        return mean_squared_error(ratios, data.model.predict_helpfulness(changed)[0])

    usual, rises = error([]), {}
    for group, names in INPUT_GROUPS.items():
        columns = [HELPFULNESS_INPUTS.index(name) for name in names]
        rises[group] = float(np.mean([error(columns) for _ in range(_SHUFFLES)])) - usual
    ordered = dict(sorted(rises.items(), key=lambda item: -item[1]))
    return Finding(
        "How much the helpfulness MSE rises when a group of inputs is shuffled among the reviews "
        f"(the mean of {_SHUFFLES} shuffles). Inputs that overlap share their credit.",
        [Table("Inputs", ("Input", "MSE rise"), list(ordered.items()), digits=4, plotted=True)],
        [Bars("Helpfulness inputs", "MSE rise when shuffled", "", ordered)],
    )


def ranking(data: Scored) -> Finding:
    rows, ratios = _voted(data)
    scores = [data.scores[row] for row in rows]
    businesses = grouped(range(len(scores)), lambda row: scores[row].business_id).values()
    pages = [own for own in businesses if len(own) >= _FEWEST_IN_BUSINESS and np.ptp(ratios[own])]
    require(len(pages), 5, f"businesses with {_FEWEST_IN_BUSINESS} or more voted reviews")
    orders = {
        "Fairstars": np.array([score.helpfulness for score in scores]),
        "Longest first": np.array([score.features.characters for score in scores]),
        "Most stars first": np.array([score.stars for score in scores]),
        "At random": np.zeros(len(scores)),
    }
    # An order that ties everything says nothing, which is a correlation of zero.
    agreement = {
        name: np.nan_to_num([spearman(ratios[own], order[own]) for own in pages])
        for name, order in orders.items()
    }
    first = {
        name: np.mean([ratios[own][order[own] == order[own].max()].mean() for own in pages])
        for name, order in orders.items()
    }
    means = {name: values.mean() for name, values in agreement.items()}
    gain = estimate(agreement["Fairstars"] - agreement["Longest first"])
    verdict = gain.verdict("worse than", "no better or worse than", "better than")
    return Finding(
        f"{len(pages):,} businesses with {_FEWEST_IN_BUSINESS} or more voted reviews whose ratios "
        "differ; each counts the same. The margin is a 95% interval.",
        [
            Table(
                "Orders",
                ("Order", "Mean Spearman", "Ratio of the first review"),
                [(name, means[name], first[name]) for name in orders],
            )
        ],
        [Bars("Agreement with the votes", "Mean Spearman", "", means, "Fairstars")],
        f"Fairstars orders a business's reviews {verdict} length alone: Spearman {gain:.3f}.",
    )
