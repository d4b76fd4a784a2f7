"""Is a new model worse than the old one, and how far would it move the ratings?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairstars import movement
from fairstars.ratings import rate_site
from offline.evaluation.adjustment import EARLIER_SHARE
from offline.evaluation.later import Later, oldest_first
from offline.evaluation.sampling import author
from offline.evaluation.scored import Scored
from offline.evaluation.statistics import Estimate, clustered
from offline.evaluation.trained import trained_on
from offline.evaluation.votes import vote_ratio
from offline.findings import Finding, Table, require

# A change smaller than this share of the old error is none: many reviews can prove a trifle.
TOLERANCE = 0.01
_FEWEST = 30  # authors or businesses behind a figure


class _Measure(NamedTuple):
    name: str
    cases: int
    old: float
    new: float
    change: Estimate

    @property
    def verdict(self) -> str:
        if abs(self.change.mean) <= TOLERANCE * abs(self.old):
            return "same"
        return self.change.verdict("better", "unclear", "worse")


def compare(old: Scored, new: Scored) -> Finding:
    """Raises NotEnoughData, as too few reviews must not pass for a good model."""
    predicted = np.array([[s.predicted_stars or np.nan for s in d.scores] for d in (old, new)])
    read, authors = ~np.isnan(predicted), np.array([*map(author, old.reviews)])
    require(len(set(authors[read.any(0)])), _FEWEST, "authors of texts that a model can read")
    learnt = np.array([trained_on(old.reviews, data.model) for data in (old, new)])
    unseen = ~learnt.any(0)

    stars = np.array([review.stars for review in old.reviews])
    star_errors = (stars - np.where(read, predicted, stars.mean())) ** 2
    ratios = np.array([*map(vote_ratio, old.reviews)], float)
    vote_errors = (ratios - [[s.helpfulness for s in data.scores] for data in (old, new)]) ** 2
    candidates = [
        (name, errors[:, chosen], authors[chosen])
        for name, errors, chosen in (
            ("Star MSE", star_errors, read.any(0)),
            ("Star MSE, new to both", star_errors, read.all(0) & unseen),
            ("Helpfulness MSE, new to both", vote_errors, ~np.isnan(ratios) & unseen),
        )
    ]
    candidates += _ranking_errors(old, new)
    measures = [
        _Measure(name, len(groups), before.mean(), after.mean(), clustered(after - before, groups))
        for name, (before, after), groups in candidates
        if len(set(groups)) >= _FEWEST
    ]
    worse = [measure.name for measure in measures if measure.verdict == "worse"]
    models = zip(("Old", "New"), (old, new), learnt.sum(1), (~read).sum(1), strict=True)
    return Finding(
        "Star MSE is of the reviews that either model reads. A model that does not read one is "
        "taken to guess the mean, and one that was trained on it gives its out-of-fold prediction. "
        '"New to both" leaves out what either was trained on, and for stars what either does not '
        "read. Ranking error is against later reviews. Changes are paired, with 95% margins that "
        f'take each author as one case. "Same" is within {TOLERANCE:.0%}. A measure needs '
        f"{_FEWEST} authors or businesses.",
        [
            Table(
                "Models",
                ("Model", "Id", "Trained on", "Unread"),
                [(name, d.model.id, int(seen), int(unread)) for name, d, seen, unread in models],
            ),
            Table(
                "Measures",
                ("Measure", "Cases", "Old", "New", "Change", "Margin", "Verdict"),
                [(*measure[:-1], *measure.change, measure.verdict) for measure in measures],
                digits=4,
            ),
        ],
        answer=_answer(worse, [measure.name for measure in measures]),
        failed=bool(worse),
    )


def _answer(worse: Sequence[str], measured: Sequence[str]) -> str:
    if worse:
        return f"The new model is worse: {'; '.join(worse)}."
    answer = "The new model is not clearly worse on any measure."
    if not any("new to both" in name for name in measured):
        answer += " To test it on new texts and on helpfulness, keep some reviews out of training."
    return answer


def _ranking_errors(*both: Scored) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    cut, errors = int(len(both[0].rated) * EARLIER_SHARE), []
    for data in both:
        rows = oldest_first(data.rated, data.seed)
        later = Later(rows[:cut], rows[cut:])
        if not later.businesses:
            return
        ratings = rate_site(rows[:cut], data.formula)[0]
        errors.append(later.errors([ratings[name].ranking for name in later.businesses]))
    yield "Ranking error", np.array(errors), np.array(later.businesses)


def moves(old: Scored, new: Scored) -> Finding:
    before, after = (rate_site(data.rated, data.formula)[0] for data in (old, new))
    pairs = [(rating, after[name]) for name, rating in before.items()]
    rows = [movement.Movement.of(figure, pairs).row() for figure in movement.FIGURES]
    return Finding(
        "Each business is rated from these reviews, by each model with its own constants. "
        "`fairstars rescore --dry-run` does the same for the store.",
        [Table("Moves", movement.HEADER, rows)],
    )
