import random

import numpy as np
import pytest

from fairstars.formula import NO_RESIDUAL, Formula
from fairstars.ratings import Rated
from offline.evaluation.adjustment import adjustment, predictions
from offline.evaluation.bias import bias_persistence
from offline.evaluation.later import Later


def world(residual):
    """Three hundred businesses, each rated by fifteen of sixty users who lean up to a star."""
    draw = random.Random(0)
    leans = [draw.randint(-1000, 1000) for _ in range(60)]
    rows = []
    for business in range(300):
        quality = draw.randint(2000, 4000)
        for user in draw.sample(range(60), 15):
            lean = leans[user]
            rows.append(Rated(f"u{user}", f"b{business}", 1, quality + lean, residual(lean), 0))
    return rows


def test_adjustment_wins_when_the_residuals_show_real_bias():
    rows = world(lambda lean: lean)
    assert '"Fairstars adjusted" beats "Raw mean"' in adjustment(rows, Formula(), 0).answer
    assert "better than" in bias_persistence(rows, Formula(), 0).answer


def test_adjustment_is_reported_to_lose_when_the_residuals_mislead():
    finding = adjustment(world(lambda lean: -lean), Formula(), 0)
    assert '"Fairstars adjusted" loses to "Raw mean"' in finding.answer


def test_korens_baseline_finds_bias_from_stars_alone():
    names = [f"b{business}" for business in range(300)]
    methods = predictions(world(lambda _: NO_RESIDUAL), names, Formula())
    assert methods["Fairstars adjusted"] == methods["Raw mean"]
    unbiased = [row._replace(stars=row.stars - row.residual) for row in world(lambda lean: lean)]
    truth = np.array(predictions(unbiased, names, Formula())["Bayesian average"])
    koren, bayesian = (np.var(truth - methods[n]) for n in ("Koren baseline", "Bayesian average"))
    assert koren < bayesian * 0.5


def test_a_perfect_estimate_has_no_error_and_a_common_shift_is_free():
    draw = np.random.default_rng(0)
    truth = draw.uniform(2, 4, 3000)
    rows = [
        Rated(None, f"b{business}", 1, int(1000 * draw.normal(mean, 0.5)), 0, 0)
        for business, mean in enumerate(truth)
        for _ in range(2 + business % 12)
    ]
    later = Later(rows, rows)
    assert later.errors(truth + 1).mean() == pytest.approx(0, abs=0.003)
    assert later.errors(draw.normal(truth, 0.3)).mean() == pytest.approx(0.09, abs=0.01)
