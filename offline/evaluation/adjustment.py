"""Does adjustment help? Rate a site's earlier reviews, and compare with its later ones."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import root_mean_squared_error

from fairstars.formula import PAPER, Formula
from fairstars.ratings import Rated, Rating, rate_site, thousandths
from offline.evaluation.later import PLAIN, Later, oldest_first
from offline.evaluation.statistics import estimate
from offline.findings import Finding, Table, require
from offline.findings.plots import Bars
from offline.metrics import spearman

EARLIER_SHARE = 0.8
# Koren's baseline for the Netflix Prize, with his shrinkage of a user's offset.
_KOREN = PAPER._replace(k=10.0, min_reviews=1, calibrate=True)
_PAIRS = (
    ("Fairstars adjusted", "Raw mean"),
    ("Fairstars adjusted", "Paper's rule"),
    ("Fairstars ranking", "Bayesian average"),
    ("Fairstars ranking", "Koren baseline"),
)


def predictions(
    earlier: Sequence[Rated], businesses: Sequence[str], formula: Formula
) -> dict[str, list[float]]:
    """What each method makes of the businesses, from the earlier reviews alone."""

    def ratings(rows: Sequence[Rated], other: Formula) -> dict[str, Rating]:
        return rate_site(rows, other._replace(site_mean=formula.site_mean))[0]

    plain, ours = ratings(earlier, PLAIN), ratings(earlier, formula)
    # Koren reads no text: a residual is stars less the business's shrunken mean.
    by_stars = [
        row._replace(residual=row.stars - thousandths(plain[row.business_id].ranking))
        for row in earlier
    ]
    paper, koren = ratings(earlier, PAPER), ratings(by_stars, _KOREN)
    return {
        "Raw mean": [plain[name].raw for name in businesses],
        "Paper's rule": [paper[name].adjusted for name in businesses],
        "Fairstars adjusted": [ours[name].adjusted for name in businesses],
        "Bayesian average": [plain[name].ranking for name in businesses],
        "Koren baseline": [koren[name].ranking for name in businesses],
        "Fairstars ranking": [ours[name].ranking for name in businesses],
    }


def adjustment(rows: Sequence[Rated], formula: Formula, seed: int) -> Finding:
    rows, cut = oldest_first(rows, seed), int(len(rows) * EARLIER_SHARE)
    later = Later(rows[:cut], rows[cut:])
    require(len(later.businesses), 5, "businesses with an earlier review and two later ones")
    methods = predictions(rows[:cut], later.businesses, formula)
    errors = {name: later.errors(values) for name, values in methods.items()}
    means = {name: float(np.mean(each)) for name, each in errors.items()}
    figures = [
        (
            name,
            means[name],
            root_mean_squared_error(later.means, values),
            spearman(later.means, values),
        )
        for name, values in methods.items()
    ]
    changes = [(ours, other, estimate(errors[ours] - errors[other])) for ours, other in _PAIRS]
    verdicts = ("beats", "cannot be told from", "loses to")
    return Finding(
        f"The oldest {EARLIER_SHARE:.0%} of the reviews (without dates, a seeded draw) are rated. "
        f"For {len(later.businesses):,} businesses with two or more later reviews, each rating is "
        "compared with the mean of those. Error is the squared distance, less the later mean's own "
        "noise and any shift that all share, so a perfect estimate scores 0; a business weighs as "
        "its later reviews, up to 10. RMSE and Spearman are plain. The last three methods shrink "
        f"towards the site's mean, the Bayesian average by {PLAIN.m:g} reviews. Koren's baseline "
        "takes each user's offset from stars alone. Margins are 95% intervals.",
        [
            Table("Methods", ("Method", "Error", "RMSE", "Spearman"), figures, digits=4),
            Table(
                "Paired differences",
                ("Method", "Against", "MSE change", "Margin"),
                [(ours, other, *change) for ours, other, change in changes],
                digits=4,
            ),
        ],
        [Bars("Error against later reviews", "Squared stars", "", means, "Fairstars ranking")],
        " ".join(f'"{a}" {change.verdict(*verdicts)} "{b}".' for a, b, change in changes),
    )
