"""The consensus head and the fitted constants, on sites whose rules are known."""

import random

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from fairstars.events import Review
from fairstars.formula import UNDATED, Formula
from fairstars.model import Model
from fairstars.model.consensus import MAX_CONSENSUS
from fairstars.ratings import Rated, RatingSettings, recompute
from fairstars.settings import Settings
from fairstars_app.commands.models import train
from offline.evaluation.later import PLAIN
from offline.training.constants import fit_constants
from offline.training.train import train_model

VERDICTS = ["awful", "poor", "okay", "good", "superb"]
FOODS = {-1: "nuggets", 0: "salad", 1: "oysters"}
MONTH = 2_630_000_000


def restaurants(count=200, *, telling=True):
    """The food tells how good a restaurant is, if `telling`. Each also has a name of its own."""
    draw, reviews = random.Random(0), []
    for business in range(count):
        quality = business % 3 - 1
        for _ in range(10):
            stars = min(max(round(draw.gauss(3 + 0.5 * quality, 1)), 1), 5)
            food = FOODS[quality if telling else 0]
            text = f"The {food} at house{business} was {VERDICTS[stars - 1]}, for {len(reviews)}."
            reviews.append(Review(f"r{len(reviews)}", f"b{business}", stars, text=text))
    return reviews


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consensus")
    (folder / "in.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(restaurants()))
    result = CliRunner().invoke(train, [str(folder / "in.jsonl"), "--out", str(folder)])
    assert result.exit_code == 0, result.output
    return Model.load(folder), result.stdout


def consensus(model, *texts):
    return [one.consensus for one in model.score([Review("r", "b", 3, text=t) for t in texts])]


def test_the_head_learns_what_words_say_of_a_business(trained):
    low, middle, high = consensus(trained[0], *(f"The {f} was okay." for f in FOODS.values()))
    assert low + 0.2 < middle < high - 0.2
    assert consensus(trained[0], None, "Das Essen war nicht gut und sehr kalt") == [0, 0]


def test_no_choice_of_words_passes_the_bound(trained):
    texts = [
        " ".join(f"The {FOODS[side - 1]} at house{i} was okay" for i in range(side, 200, 3))
        for side in (0, 2)
    ]
    assert consensus(trained[0], *texts) == [-MAX_CONSENSUS, MAX_CONSENSUS]
    found = [one.consensus for one in trained[0].score(restaurants())]
    assert max(map(abs, found)) == MAX_CONSENSUS


def test_loaded_history_does_not_see_its_own_business(trained):
    reviews = restaurants()
    stars = np.array([review.stars for review in reviews]).reshape(-1, 10).mean(axis=1)

    def knows_luck(texts):
        """How far consensus follows a business's stars, among those with the same food."""
        means = np.reshape(consensus(trained[0], *texts), (-1, 10)).mean(axis=1)
        return np.corrcoef(means[1::3], stars[1::3])[0, 1]

    assert knows_luck(review.text for review in reviews) < 0.3
    assert knows_luck(f"{review.text} So." for review in reviews) > 0.6


def test_a_head_that_only_remembers_businesses_is_left_out(tmp_path):
    manifest, report = train_model(restaurants(telling=False), tmp_path)
    assert not report.consensus
    assert (manifest.constants.c, manifest.constants.d) == (0, 0)
    assert set(consensus(Model.load(tmp_path), "The salad at house2 was okay.")) == {0}


def test_the_constants_are_reported_and_used_unless_a_setting_is_given(trained):
    model, printed = trained
    constants = model.manifest.constants
    assert f"m = {constants.m:g}, c = {constants.c:g}" in printed
    assert "Bayesian average" in printed
    other = Model(replace(model.manifest, constants=replace(constants, m=7.5)), model.weights)
    assert other.id != model.id
    assert RatingSettings.of(Settings(), other).formula.m == 7.5
    assert RatingSettings.of(Settings(ranking_m=0), other).formula.m == 0


def site(businesses, each, spread, drift=0.0, *, dated=True, seed=0):
    """Stars are a business's quality, which drifts each month, and noise with a variance of 1/4."""
    draw, rows = random.Random(seed), []
    for business in range(businesses):
        quality = draw.gauss(3, spread)
        for month in range(1, each + 1):
            quality = min(max(quality + draw.gauss(0, drift), 1), 5)
            stars = round(1000 * min(max(draw.gauss(quality, 0.5), 1), 5))
            rows.append(
                Rated(None, f"b{business}", month * MONTH if dated else UNDATED, stars, 0, 0)
            )
    draw.shuffle(rows)
    return rows


@pytest.mark.parametrize("dated", [True, False])
def test_businesses_that_are_all_alike_get_a_heavier_prior(dated):
    constants, fit = fit_constants(site(1000, 10, 0.1, dated=dated), Formula())
    assert fit.kept
    assert constants.m > 10


def test_the_defaults_stay_where_they_are_right_or_data_is_scarce():
    # By chance, about one such site in forty keeps part of its fit.
    fits = [fit_constants(site(300, 10, 0.5 / 5**0.5, seed=s), Formula()) for s in range(6)]
    assert sum(not fit.kept and constants.m == 5 for constants, fit in fits) >= 5
    constants, fit = fit_constants(site(50, 10, 0.1), Formula())
    assert (constants.m, fit) == (5, None)


def test_a_fit_cannot_hand_one_review_more_reach():
    # On such a site the least error comes with no prior and the shortest memory.
    rows = site(300, 25, 1.0, 0.3)
    constants, fit = fit_constants(rows, Formula())
    assert fit.kept
    attack = [Rated(None, f"b{business}", 26 * MONTH, 1000, 0, 0) for business in range(300)]

    def reach(formula):
        # Against a 5-star review, so that the month's passing is the same on both sides.
        praise = [one._replace(stars=5000) for one in attack]
        up, down = (recompute(rows + more, formula)[0].values() for more in (praise, attack))
        return sum(one.ranking for one in up) - sum(one.ranking for one in down)

    fitted = Formula(m=constants.m, half_life=constants.half_life)
    assert reach(fitted) < 1.5 * reach(PLAIN) < reach(Formula(m=2.0, half_life=6.0))
