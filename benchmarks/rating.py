"""How well ratings foresee a site's later reviews, and how far attacks move them.

    python -m benchmarks.rating FILE...

The files are one site. A model is trained on its oldest 80%, which are rated; the rest are the
later reviews. Reviews with no date are taken in the order of the files.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from fairstars.formula import UNDATED, Formula, weigh
from fairstars.model import Model
from fairstars.ratings import Rated, calibrated, count_votes, recompute, site_totals, written_at
from fairstars_app.tables import print_table
from offline.evaluation.adjustment import EARLIER_SHARE, predictions
from offline.evaluation.bias import bias_persistence
from offline.evaluation.later import PLAIN, Later
from offline.findings import NotEnoughData
from offline.reading import ReadOptions, read_reviews
from offline.training.train import train_model

_DAY = 86_400_000
_TARGETS = 100
# One-star reviews from new accounts: the day of each, from the first of the site's next month.
_ATTACKS = {
    "1": [0],
    "20 in a week": [i * 7 // 20 for i in range(20)],
    "100 in a week": [i * 7 // 100 for i in range(100)],
    "100 across a month's end": [27 + i * 7 // 100 for i in range(100)],
    "100, and 100 a month later": [32 * (i % 2) for i in range(200)],
    "12 over a year": [i * 31 for i in range(12)],
}


def errors(earlier: Sequence[Rated], later: Later, formula: Formula) -> Iterator[tuple[str, float]]:
    """Each method's error, and then the ranking's with one part turned off."""
    for name, values in predictions(earlier, later.businesses, formula).items():
        yield name, later.errors(values).mean()
    changes = {
        "with the default constants": Formula(site_residual=formula.site_residual),
        "without bias": formula._replace(max_bias=0.0),
        "without age": formula._replace(half_life=0.0),
        "without holding surges": formula._replace(surges=False),
        "without consensus": formula._replace(c=0.0, d=0.0),
        "without t": formula._replace(t=0.0),
        "without p and v": formula._replace(p=0.0, v=0.0),
    }
    for name, other in changes.items():
        ratings = recompute(earlier, other._replace(site_mean=formula.site_mean))[0]
        yield f"  {name}", later.errors([ratings[b].ranking for b in later.businesses]).mean()


def attacks(
    earlier: Sequence[Rated], angry: Sequence[Rated], formula: Formula
) -> Iterator[tuple[str | float, ...]]:
    """Stars lost by well-liked businesses of 10 to 200 reviews, to copies of `angry` reviews."""
    plain = PLAIN._replace(site_mean=formula.site_mean)
    before = [recompute(earlier, each)[0] for each in (formula, plain)]
    liked = [name for name, one in before[0].items() if 10 <= one.count <= 200 and one.raw >= 3.8]
    targets = sorted(liked)[:_TARGETS]
    next_month = np.datetime64(earlier[-1].written, "ms").astype("M8[M]") + 1
    start = int(next_month.astype("M8[ms]").astype(int))
    for name, days in _ATTACKS.items() if targets else ():
        fakes = [
            angry[i % len(angry)]._replace(user_id=None, business_id=target, written=start + day)
            for i, (target, day) in enumerate((t, d * _DAY) for t in targets for d in days)
        ]
        ours, bayesian = (recompute([*earlier, *fakes], each)[0] for each in (formula, plain))
        lost = [
            (
                before[0][t].adjusted - ours[t].adjusted,
                before[0][t].ranking - ours[t].ranking,
                before[1][t].ranking - bayesian[t].ranking,
            )
            for t in targets
        ]
        shown, ranking, other = np.mean(lost, axis=0)
        yield name, shown, ranking, other, ranking / other


def side_effects(rows: Sequence[Rated], formula: Formula) -> Iterator[tuple[str, str]]:
    ratings = recompute(rows, formula)[0].values()
    perfect = [one.adjusted for one in ratings if one.raw == 5]
    yield "Only 5 stars, shown below 5", f"{sum(x < 5 for x in perfect):,} of {len(perfect):,}"
    yield "Only 5 stars, shown below 4.95", f"{sum(x < 4.95 for x in perfect):,}"
    yield "Mean of adjusted - raw", f"{np.mean([one.adjusted - one.raw for one in ratings]):+.3f}"
    held = []
    for months in count_votes(rows, formula)[0].values():
        weigh(formula, months)
        held += [month.held for month in months]
    yield "Months held down", f"{sum(held):,} of {len(held):,}"
    with suppress(NotEnoughData):
        for rule, error, change, margin in bias_persistence(rows, formula, 0).tables[0].rows:
            yield f"Next residual's MSE: {rule}", f"{error:.4f} ({change:+.4f} +/- {margin:.4f})"


def main(files: Sequence[str]) -> None:
    reviews = sorted(read_reviews(files, ReadOptions()), key=written_at)
    cut = int(len(reviews) * EARLIER_SHARE)
    with tempfile.TemporaryDirectory() as folder:
        print(train_model(reviews[:cut], Path(folder))[0].constants)
        models = {"Trained": Model.load(folder), "Starter": Model.load()}
    for title, model in models.items():
        rows = list(map(Rated.of, model.score(reviews), map(written_at, reviews)))
        earlier, later = rows[:cut], Later(rows[:cut], rows[cut:])
        formula = calibrated(model.formula, site_totals(earlier))._replace(calibrate=False)
        found = dict(errors(earlier, later, formula))
        print(f"\n{title} model; {len(later.businesses):,} businesses with later reviews\n")
        shares = [(name, one, one / found["Bayesian average"]) for name, one in found.items()]
        print_table(["Method", "Error", "Share of the Bayesian average's"], shares, digits=4)
        angry = [row for row in rows[cut:] if row.stars == 1000]
        if angry and earlier[-1].written != UNDATED:
            header = ["One-star reviews", "adjusted", "ranking", "Bayesian average", "Share"]
            print()
            print_table(header, attacks(earlier, angry, formula))
        print()
        whole = calibrated(model.formula, site_totals(rows))
        print_table(["On all the reviews", ""], side_effects(rows, whole))


if __name__ == "__main__":
    main(sys.argv[1:])
