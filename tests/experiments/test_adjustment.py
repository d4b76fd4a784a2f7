import random

import pytest

from fairstars.events import Features, ScoredReview
from fairstars.ratings import Rule, recompute
from offline.evaluation.adjustment import FIRST, adjustment, predictions
from offline.evaluation.bias import bias_persistence
from offline.evaluation.residuals import Rated

RULE = Rule("model", prior=3.0)


def world(residual):
    """Sixty businesses, each rated by twelve of thirty users who lean up to a star."""
    draw = random.Random(0)
    leans = [draw.randint(-1000, 1000) for _ in range(30)]
    rows = []
    for business in range(60):
        quality = draw.randint(2000, 4000)
        for time, user in enumerate(draw.sample(range(30), 12)):
            lean = leans[user]
            rows.append(Rated(f"u{user}", f"b{business}", time, quality + lean, residual(lean)))
    return rows


def test_adjustment_wins_when_the_residuals_show_real_bias():
    rows = world(lambda lean: lean)
    assert '"Fairstars adjusted" beats "Raw mean"' in adjustment(rows, RULE).answer
    assert "better than" in bias_persistence(rows, RULE).answer


def test_adjustment_is_reported_to_lose_when_the_residuals_mislead():
    finding = adjustment(world(lambda lean: -lean), RULE)
    assert '"Fairstars adjusted" loses to "Raw mean"' in finding.answer


def test_korens_baseline_finds_bias_from_stars_alone():
    later, methods = predictions(world(lambda _: None), Rule("model", prior=3.0, m=0))
    assert methods["Fairstars adjusted"] == methods["Raw mean"]
    koren, raw = (((later - methods[name]) ** 2).mean() for name in ("Koren baseline", "Raw mean"))
    assert koren < raw * 0.7


def test_a_prediction_is_what_the_product_would_show_without_the_later_reviews():
    rows = world(lambda lean: lean // 2)
    # The first reviewer comes back, so that one of their own reviews must be left out too.
    rows.append(rows[0]._replace(created_at=99, residual=2000))
    known = [row for row in rows if row.business_id != "b0" or row.created_at < FIRST]
    features = Features(0, 0, 0, 0, 0)
    scored = [
        ScoredReview(
            str(i), row.business_id, row.user_id, row.stars / 1000,
            (row.stars - row.residual) / 1000, None, 0, 0, features, "model",
        )
        for i, row in enumerate(known)
    ]  # fmt: skip
    expected = recompute(scored, RULE)[0]["b0"]
    later, methods = predictions(rows, RULE)
    assert methods["Raw mean"][0] == expected.raw
    assert methods["Fairstars adjusted"][0] == expected.adjusted
    assert methods["Fairstars ranking"][0] == expected.ranking
    rest = [row.stars for row in rows if row not in known]
    assert later[0] == pytest.approx(sum(rest) / len(rest) / 1000, abs=0.001)
