"""The rating formula: against its plain reference, compiled, and under attack."""

import dataclasses
import inspect
import random
import subprocess
import sys
from datetime import UTC, datetime

import numba
import numpy as np
import pytest
from numba.extending import register_jitable

from fairstars import formula as formulas
from fairstars.formula import NO_RESIDUAL, PAPER, UNDATED, Formula, Month, month_of
from fairstars.model import Model
from fairstars.ratings import Rated, RatingSettings, count_votes, rate_site, recompute
from fairstars.settings import CONSTANTS, Settings
from tests.rigs.reference import reference

DEFAULT = Formula(site_mean=3800)


def day(year, month=1, number=15):
    """Months past 12 run into the next years."""
    year, month = divmod(year * 12 + month - 1, 12)
    return int(datetime(year, month + 1, number, tzinfo=UTC).timestamp() * 1000)


def votes(count, stars, written, business="b"):
    return [Rated(None, business, written, stars * 1000, 0, 0)] * count


def monthly(count, stars, year, months):
    return [vote for m in range(1, months + 1) for vote in votes(count, stars, day(year, m))]


def rating(reviews, formula=DEFAULT):
    return recompute(reviews, formula)[0]["b"]


def held(reviews):
    months = count_votes(reviews, DEFAULT)[0]["b"]
    formulas.weigh(DEFAULT, months)
    return [month.held for month in months]


def site(draw):
    """Six businesses with repeat users, undated history, and bursts in runs of months."""
    reviews = []
    for business in "bcdefg":
        usual = draw.choice((1000, 3000, 5000))
        for month in range(draw.choice((0, 1)), draw.randint(2, 20)):
            burst = draw.random() < 0.25
            usual = usual if draw.random() < 0.9 else 6000 - usual
            level = draw.choice((1000, 5000)) if burst else usual
            for _ in range(draw.randint(5, 30) if burst else draw.randint(0, 3)):
                stars = level if draw.random() < 0.8 else draw.randint(1000, 5000)
                residual = draw.choice((NO_RESIDUAL, stars - draw.randint(1000, 5000)))
                user = draw.choice((None, f"u{draw.randrange(60)}"))
                written = day(2020, month, draw.randint(1, 3)) if month else UNDATED
                consensus = draw.randint(-400, 400)
                reviews.append(Rated(user, business, written, stars, residual, consensus))
    return reviews


def any_formula(draw):
    other = PAPER._replace(k=2.0, fade=0.5, m=0.0, c=6.0, d=1.5, t=0.75, site_residual=-130)
    other = other._replace(p=-0.3, v=0.12, variance=0.7)
    pairs = zip(DEFAULT, draw.choice((PAPER, other)), strict=True)
    return Formula(*(draw.choices(pair, (2, 1))[0] for pair in pairs))


@pytest.mark.parametrize("seed", range(100))
def test_recompute_equals_the_plain_reference_in_any_order(seed):
    draw = random.Random(seed)
    reviews, formula = site(draw), any_formula(draw)
    found = recompute(draw.sample(reviews, len(reviews)), formula)
    for ours, plain in zip(found, reference(reviews, formula), strict=True):
        assert ours.keys() == plain.keys()
        for name, one in ours.items():
            figures = [getattr(one, field) for field in one.__struct_fields__[1:]]
            assert figures == pytest.approx(plain[name], abs=0.000501), name


def test_the_compiled_formula_equals_the_plain_one_to_the_last_bit():
    for _, function in inspect.getmembers(formulas, inspect.isfunction):
        if function.__module__ == formulas.__name__:
            register_jitable(function)

    @numba.njit
    def compiled(formula, months, reviews):
        for review in reviews:
            bias = formulas.applied(formulas.bias(formula, review.residual, 3, 3))
            formulas.count_vote(months[0], review, bias, 1)
        formulas.weigh(formula, months)
        order = formulas.supersedes(reviews[0], reviews[-1])
        return formulas.rate(formula, months), order, formulas.month_of(reviews[0].written)

    layout = [(field.name, field.type) for field in dataclasses.fields(Month)]
    facts = [(name, int) for name in Rated._fields[2:]]
    surges = 0
    for seed in range(40):
        draw = random.Random(seed)
        reviews, formula = site(draw), any_formula(draw)
        for months in count_votes(reviews, formula)[0].values():
            more = draw.sample(reviews, 2)
            rows = np.array([dataclasses.astuple(month) for month in months], layout)
            found = compiled(formula, rows, np.array([one[2:] for one in more], facts))
            assert found == compiled.py_func(formula, months, more)
            assert rows.tolist() == [dataclasses.astuple(month) for month in months]
            surges += rows["held"].sum()
    assert surges > 50


def test_the_formula_needs_no_numpy():
    code = "import sys, fairstars.ratings; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_months_follow_the_calendar():
    for number in range(1, 230 * 12):
        first = day(1970, number + 1, 1)
        assert (month_of(first - 1), month_of(first)) == (number, number + 1)


@pytest.mark.parametrize("seed", range(60))
def test_no_history_or_words_outreach_a_new_accounts_one_or_five_stars(seed):
    draw = random.Random(seed)
    reviews, written = site(draw) + votes(1, 3, day(2020)), day(2020, draw.randint(1, 22))
    lean = draw.choice((-4000, 4000))
    farm = [Rated("me", f"x{i}", written, 3000, lean, 0) for i in range(draw.randint(0, 200))]
    stars = draw.choice((1000, 5000, draw.randint(1000, 5000)))
    mine = [Rated("me", "b", written, stars, lean, lean // 10)] * draw.randint(1, 50)

    def adjusted(more, formula):
        return rating(reviews + more, formula).adjusted

    # Whatever the vote does, a new account's stars do the same, even where that tips a surge.
    bias = formulas.applied(formulas.bias(DEFAULT, lean * len(farm + mine), len(farm + mine), 3))
    same = min(max(stars - bias * (len(farm) >= 2), 1000), 5000)
    fresh = Rated("new", "b", written, same, NO_RESIDUAL, 0)
    assert adjusted(farm + mine, DEFAULT) == adjusted([fresh], DEFAULT)
    calm = DEFAULT._replace(surges=False)
    low, high = (adjusted(votes(1, given, written), calm) for given in (1, 5))
    assert low <= adjusted(farm + mine, calm) <= high


@pytest.mark.parametrize("seed", range(20))
def test_chosen_words_move_a_ranking_by_half_a_star_at_most(seed):
    draw = random.Random(seed)
    formula = DEFAULT._replace(m=draw.uniform(0, 40), c=6.0, d=1.5, t=0.75, max_bias=0.0)
    reviews = site(draw)
    silent = recompute([one._replace(residual=0, consensus=0) for one in reviews], formula)[0]
    for predicted, consensus in (1000, -400), (5000, 400):
        worded = [r._replace(residual=r.stars - predicted, consensus=consensus) for r in reviews]
        for name, one in recompute(worded, formula)[0].items():
            assert one.adjusted == silent[name].adjusted
            assert abs(one.ranking - silent[name].ranking) <= 0.501


@pytest.mark.parametrize("seed", range(20))
def test_discounting_outliers_never_rewards_fewer_stars(seed):
    draw = random.Random(seed)
    formula = DEFAULT._replace(v=0.12, surges=False)
    reviews = votes(draw.randint(1, 30), 5, day(2020)) + votes(draw.randint(0, 2), 1, day(2020))
    found = [rating(reviews + votes(1, s, day(2021)), formula).ranking for s in range(1, 6)]
    assert found == sorted(found)


STEADY = monthly(2, 4, 2020, 24) + monthly(1, 5, 2020, 24)


@pytest.mark.parametrize(
    "attack",
    [
        *([first, 100 - first] for first in (100, 97, 50, 8)),
        [8, 8],
        [100, 0, 100],
    ],
    ids=str,
)
@pytest.mark.parametrize("history", [STEADY, [one._replace(written=UNDATED) for one in STEADY]])
def test_a_surge_is_held_however_it_falls_on_the_months(history, attack):
    fakes = [vote for m, count in enumerate(attack, 1) for vote in votes(count, 1, day(2022, m))]
    before = rating(history).adjusted
    assert before - rating(history + fakes, DEFAULT._replace(surges=False)).adjusted > 0.7
    assert before - rating(history + fakes).adjusted < (0.55 if len(attack) == 3 else 0.35)


def test_bought_praise_is_held_too():
    history = monthly(3, 2, 2020, 24)
    assert rating(history + votes(100, 5, day(2022))).adjusted < 2.3


def test_an_accepted_surge_counts_in_full():
    reviews = STEADY + votes(100, 1, day(2022))
    months = count_votes(reviews, DEFAULT)[0]["b"]
    months[-1].accepted = True
    formulas.weigh(DEFAULT, months)
    expected = reference(reviews, DEFAULT, {("b", 2022, 1)})[0]["b"][2]
    assert formulas.rate(DEFAULT, months)[0] / 1000 == pytest.approx(expected)
    assert expected < 2.2


@pytest.mark.parametrize("months", [1, 2, 3, 12])
@pytest.mark.parametrize("past", [monthly(17, 2, 2018, 12), votes(200, 2, day(2018))])
def test_a_recovery_shows(past, months):
    reviews = past + monthly(60 // months, 5, 2026, months)
    assert rating(reviews).raw < 2.7
    assert rating(reviews).adjusted > 3.8
    assert not any(held(reviews))


def test_a_real_surge_is_not_held_for_ever():
    reviews = monthly(3, 2, 2014, 60) + monthly(20, 5, 2025, 3)
    assert held(reviews)[-3:] == [True] * 3
    assert not any(held(reviews + monthly(3, 5, 2026, 7)))
    assert held(reviews + monthly(3, 2, 2026, 7))[-10:-7] == [True] * 3
    assert not any(held(monthly(3, 2, 2014, 60) + monthly(20, 5, 2025, 7)))


def test_undated_history_is_only_a_year_older_than_the_rest():
    weights = 100 * 0.5**0.5, 100
    reviews = votes(100, 4, UNDATED) + votes(100, 5, day(2026))
    assert rating(reviews).adjusted == pytest.approx(np.average([4, 5], weights=weights), abs=1e-3)


def test_a_models_shift_is_not_published_as_bias():
    reviews = [Rated(f"u{i % 100}", f"b{i % 41}", 1, 4000, -300, 0) for i in range(4000)]
    assert {one.adjusted for one in rate_site(reviews, DEFAULT)[0].values()} <= {4.0, 4.01}
    assert rate_site(reviews, DEFAULT._replace(calibrate=False))[0]["b0"].adjusted == 4.24


def test_the_papers_rule_is_the_plain_mean_of_stars_less_bias():
    formula = RatingSettings.of(Settings(formula="paper"), Model.load()).formula
    harsh = [Rated("harsh", "x", 1, 1000, -2400, 0)] * 4
    harsh += [Rated("harsh", "b", day(2010), 4000, -1200, 400)] * 2
    [found, users] = rate_site(harsh + votes(2, 1, day(2026)), formula)
    assert users["harsh"].bias == -2
    assert found["b"].adjusted == (6 + 6 + 1 + 1) / 4
    assert found["b"].ranking == round((14 + 5 * Model.load().prior) / 9, 3)
    alone = rate_site(harsh, formula)[0]["b"]
    assert (alone.adjusted, alone.ranking) == (5, round((10 + 5 * Model.load().prior) / 7, 3))


@pytest.mark.parametrize(("setting", "constant"), CONSTANTS.items())
def test_a_setting_overrides_its_constant_alone_and_keeps_its_type(setting, constant):
    model = Model.load()
    usual = getattr(model.formula, constant)
    value = not usual if isinstance(usual, bool) else 1 + (usual == 1)
    expected = model.formula._replace(**{constant: value})
    for settings in Settings(**{setting: value}), Settings.from_env(**{setting: str(value)}):
        formula = RatingSettings.of(settings, model).formula
        assert formula == expected != model.formula
        assert list(map(type, formula)) == list(map(type, Formula()))
