"""How well the text predicts the stars, and whether the errors lean one way."""

import numpy as np

from fairstars.events import ScoredReview
from offline.evaluation.confusion import confusion
from offline.evaluation.scored import Scored
from offline.findings import Finding, Table, require
from offline.findings.plots import Lines, Plot
from offline.metrics import calibration, star_figures, whole_stars

# A mean residual beyond this in any tenth would be booked as users' bias.
TOLERANCE = 0.08


def _readable(data: Scored, least: int) -> list[ScoredReview]:
    scores = [score for score in data.scores if score.predicted_stars is not None]
    require(len(scores), least, f"review{'s' * (least > 1)} with text that the model can read")
    return scores


def figures(data: Scored) -> Finding:
    scores = _readable(data, 1)
    stars = np.array([score.stars for score in scores])
    probabilities = np.array([score.star_probabilities for score in scores])
    ours, whole = star_figures(stars, probabilities), whole_stars(stars)
    plain = stars.var(), np.bincount(whole).max() / len(whole)
    matrix, plot = confusion("Confusion", whole, probabilities.argmax(axis=1) + 1)
    return Finding(
        f"From the text alone; {len(data.scores) - len(scores):,} reviews have none that the "
        "model can read. MSE and the residual (stars - predicted) are of the expected star; "
        "accuracy and confusion are of the likeliest. The baseline is these reviews' own.",
        [
            Table(
                "Figures",
                ("Predictor", "Reviews", "MSE", "Accuracy", "Mean residual"),
                [
                    ("Fairstars", ours.reviews, ours.mse, ours.accuracy, ours.mean_residual),
                    ("Mean or mode", ours.reviews, *plain, None),
                ],
            ),
            matrix,
        ],
        [plot],
    )


def star_calibration(data: Scored) -> Finding:
    scores = _readable(data, 100)
    stars = [score.stars for score in scores]
    predicted = np.array([score.predicted_stars for score in scores])
    lengths = np.array([score.features.characters for score in scores])
    tables, worst = [], []
    plots: list[Plot] = []
    for name, by in ("prediction", predicted), ("length", lengths):
        bins = calibration(stars, predicted, by)
        edge = round if by is lengths else float
        rows = [(edge(b.low), edge(b.high), b.predicted, b.actual, b.residual) for b in bins]
        header = ("From", "To", "Predicted", "Given", "Residual")
        tables.append(Table(f"By {name}", header, rows, plotted=True))
        residuals = [each.residual for each in bins]
        worst.append(max(map(abs, residuals)))
        plots.append(
            Lines(
                f"By {name}",
                f"Tenth, by {name}",
                "Mean residual, in stars",
                list(range(1, len(bins) + 1)),
                {"residual": residuals},
                band=(-TOLERANCE, TOLERANCE),
            )
        )
    return Finding(
        "The mean residual in each tenth of the reviews, by predicted stars and by characters. "
        f"The aim, shaded in the plots, is within {TOLERANCE}: model error would be booked as "
        "users' bias. If it is far out, train on your own reviews.",
        tables,
        plots,
        f"The worst tenth is off by {worst[0]:.3f} stars by prediction, and {worst[1]:.3f} by "
        "length.",
    )
