"""Fit the rating formula's constants: rate earlier reviews, and compare with later ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from scipy.special import softmax
from scipy.stats import sem

from fairstars.formula import UNDATED, Formula, Month, Pooled, pool, rank, weigh
from fairstars.model.consensus import HELD_OUT_UNIT, ConsensusHead
from fairstars.model.folder import Constants
from fairstars.ratings import Rated, calibrated, count_votes, recompute, site_totals
from offline.evaluation.later import PLAIN, Later
from offline.training.corpus import Corpus

MIN_BUSINESSES = 100  # with earlier and later reviews
_MAX_REVIEWS = 200_000
_CUTS = (0.6, 0.8), (0.8, 1.0)  # the shares of the reviews at which "later" begins and ends
_HALF_LIVES = 24.0, 6.0, 12.0, 48.0, 0.0
# Each constant's bounds, and how far from its default we expect a site to lie.
_RANGES = {
    "m": (2, 40, 7),
    "c": (0, 6, 2),
    "d": (0, 1.5, 0.5),
    "t": (0, 0.75, 0.25),
    "p": (-0.5, 0.5, 0.25),
    "v": (0, 0.12, 0.08),  # past 1/8, one star could rank a business above two
}
_LOWEST, _HIGHEST, _EXPECTED = np.array([*_RANGES.values()], float).T
# Twice the stars by which a rating misses a later mean, as one period's misses share causes.
_TYPICAL_MISS = 1.0
# How far one new vote may move a business of 10 to 200 votes, as a multiple of a Bayesian average.
_MAX_REACH = 1.4
# A fit is used in part from the first gain, in standard errors, and in full from the second.
# A threshold would move every rating on the day that a site crossed it.
_CLEAR = 2, 4


@dataclass(frozen=True)
class Fit:
    """Each error is against later reviews, as `Later` measures it."""

    businesses: int
    bayesian_error: float
    default_error: float
    fitted_error: float
    kept: bool  # the fit was clearly better than the defaults


class _Cut:
    """The ratings at one moment, and the reviews that followed."""

    def __init__(self, rows: Sequence[Rated], start: float, end: float, formula: Formula) -> None:
        first, last = int(len(rows) * start), int(len(rows) * end)
        self._earlier = rows[:first]
        self.later = Later(self._earlier, rows[first:last])
        self._formula = calibrated(formula, site_totals(self._earlier))
        self._months = count_votes(self._earlier, self._formula)[0]

    def pooled(self, half_life: float) -> list[Pooled]:
        formula = self._formula._replace(half_life=half_life)
        return [_pooled(formula, self._months[name]) for name in self.later.businesses]

    def rankings(self, pooled: list[Pooled], values: np.ndarray) -> np.ndarray:
        formula = self._formula._replace(**dict(zip(_RANGES, values.tolist(), strict=True)))
        return np.array([rank(formula, sums) for sums in pooled]) / 1000

    def bayesian(self) -> list[float]:
        ratings = recompute(self._earlier, PLAIN._replace(site_mean=self._formula.site_mean))[0]
        return [ratings[name].ranking for name in self.later.businesses]


def rated_sample(corpus: Corpus, predicted: np.ndarray, head: ConsensusHead) -> list[Rated]:
    """The training reviews with their out-of-fold scores: of some businesses, if there are many."""
    consensus = head.held_out * HELD_OUT_UNIT if head.held_out.size else np.zeros(len(corpus))
    chosen = np.sort(np.argsort(corpus.businesses, kind="stable")[:_MAX_REVIEWS])
    scores = np.rint(1000 * np.stack([corpus.stars, corpus.stars - predicted, consensus]))
    names = (column[chosen].astype(str).tolist() for column in (corpus.users, corpus.businesses))
    numbers = scores[:, chosen].astype(int).tolist()
    return list(map(Rated, *names, corpus.written[chosen].tolist(), *numbers))


def fit_constants(rows: Sequence[Rated], formula: Formula) -> tuple[Constants, Fit | None]:
    """The constants to use, and how the fit went, if there was one. `formula` has the defaults.

    Reviews of one date, or of none, are taken in the order given, which must be by chance or hash.
    """
    rows = sorted(rows, key=lambda row: row.written)
    months = list(count_votes(rows, formula)[0].values())
    formula = formula._replace(variance=_variance(months, formula))
    defaults = Constants(*(getattr(formula, name) for name in Constants.__struct_fields__))
    cuts = [cut for span in _CUTS if (cut := _Cut(rows, *span, formula)).later.businesses]
    names, business = np.unique([n for c in cuts for n in c.later.businesses], return_inverse=True)
    if len(names) < MIN_BUSINESSES:
        return defaults, None

    def errors(constants: Constants) -> np.ndarray:
        ratings = (cut.rankings(cut.pooled(constants.half_life), _tuned(constants)) for cut in cuts)
        return np.concatenate([c.later.errors(r) for c, r in zip(cuts, ratings, strict=True)])

    dated = any(row.written != UNDATED for row in rows[: int(len(rows) * _CUTS[-1][0])])
    least_m = _least_m(months, formula)
    half_lives = [h for h in (_HALF_LIVES if dated else [formula.half_life]) if h in least_m]
    fits = [_fit(cuts, half_life, least_m[half_life], defaults) for half_life in half_lives]
    costs, candidates = zip(*fits, strict=True)
    best = _blend(candidates, softmax(-np.array(costs) / _TYPICAL_MISS**2))
    before = errors(defaults)
    gains = np.bincount(business, before - errors(best))
    belief = float(np.interp(gains.mean() / max(sem(gains), 1e-12), _CLEAR, (0, 1)))
    used = _blend((defaults, best), (1 - belief, belief)) if belief else defaults
    bayesian = np.concatenate([cut.later.errors(cut.bayesian()) for cut in cuts])
    after, kept = errors(used if belief else best), belief > 0
    fit = Fit(len(names), float(bayesian.mean()), float(before.mean()), float(after.mean()), kept)
    return used, fit


def _blend(candidates: Sequence[Constants], shares: ArrayLike) -> Constants:
    """A weighted mean. Half-lives are averaged as rates of decay, as 0 means none."""
    values = np.dot(shares, [_tuned(each) for each in candidates]).round(3) + 0.0
    rate = float(np.dot(shares, [each.half_life and 1 / each.half_life for each in candidates]))
    half_life = round(1 / rate, 1) if rate > 0.001 else 0.0
    tuned = dict(zip(_RANGES, values.tolist(), strict=True))
    return replace(candidates[0], **tuned, half_life=half_life)


def _tuned(constants: Constants) -> np.ndarray:
    return np.array([getattr(constants, name) for name in _RANGES])


def _variance(businesses: list[list[Month]], formula: Formula) -> float:
    """The usual variance of a business's stars."""
    pooled = [_pooled(formula, months) for months in businesses]
    freedom = sum(max(one.weight - 1, 0) for one in pooled)
    # One more business of the default variance serves a site where none has two reviews.
    return round((sum(one.scatter for one in pooled) / 1000 + formula.variance) / (freedom + 1), 2)


def _pooled(formula: Formula, months: list[Month]) -> Pooled:
    weigh(formula, months)
    return pool(formula, months)


def _fit(
    cuts: list[_Cut], half_life: float, least_m: float, defaults: Constants
) -> tuple[float, Constants]:
    pooled, start = [cut.pooled(half_life) for cut in cuts], _tuned(defaults)

    def misses(values: np.ndarray) -> np.ndarray:
        pairs = zip(cuts, pooled, strict=True)
        found = [cut.later.misses(cut.rankings(sums, values)) for cut, sums in pairs]
        return np.concatenate([*found, _TYPICAL_MISS * (values - start) / _EXPECTED])

    lowest = np.array([least_m, *_LOWEST[1:]])
    bounds = lowest, _HIGHEST
    result = least_squares(
        misses, start.clip(*bounds), bounds=bounds, method="dogbox", ftol=1e-5, x_scale=_EXPECTED
    )
    fitted = dict(zip(_RANGES, result.x.tolist(), strict=True))
    return result.cost, replace(defaults, **fitted, half_life=half_life)


def _least_m(businesses: list[list[Month]], formula: Formula) -> dict[float, float]:
    """For each half-life, the least m that limits one new vote's reach. Some may have none.

    Where the defaults already reach further than the limit, a fit may reach as far as they do.
    """
    newest = max(months[-1].month for months in businesses)
    fresh = Month(newest + 1, votes=1, vote_sum=formula.site_mean)
    sized = [
        (votes, [*months, fresh])
        for months in businesses
        if 10 <= (votes := sum(month.votes for month in months)) <= 200
    ]
    if not sized:
        return dict.fromkeys(_HALF_LIVES, _LOWEST[0])
    weights = {
        h: np.array([_pooled(formula._replace(half_life=h), months)[0] for _, months in sized])
        for h in _HALF_LIVES
    }
    bayesian = np.mean([1 / (votes + 1 + PLAIN.m) for votes, _ in sized])
    limit = max(_MAX_REACH * bayesian, np.mean(1 / (weights[formula.half_life] + formula.m)))
    steps = np.arange(_LOWEST[0], _HIGHEST[0], 0.05)
    allowed = {h: [m for m in steps if np.mean(1 / (weights[h] + m)) <= limit] for h in weights}
    return {h: float(found[0]) for h, found in allowed.items() if found}
