"""Rounded answers add up, whatever the figures."""

from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from fairstars import Rating, Review
from fairstars.results import Adjustment, Influence, Step
from fairstars_app.rounding import rounded
from tests.rigs.reviews import reviews, starter


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(1000, 5000), min_size=5, max_size=5), st.floats(-0.1, 0.1))
def test_steps_and_reviewers_each_lead_from_raw_to_adjusted(thousandths, effect):
    raw, *results = (each / 1000 for each in thousandths)
    steps = [Step("age", 0.0, result, "") for result in results]
    rating, reviewer = Rating("b", 1, raw, results[-1], 3.0), Influence("u", 1, 0.1, effect)
    shown = rounded(Adjustment(rating, steps, 0, 0, 0, 0, [reviewer], 0.0))
    change = shown.rating.adjusted - shown.rating.raw
    assert shown.rating.raw == float(f"{raw:.2f}")
    assert sum(step.effect for step in shown.steps) == approx(change)
    assert shown.reviewers[0].effect + shown.others == approx(change)


def test_the_chances_of_the_stars_make_a_whole():
    texts = filter(None, (review["text"] for review in reviews(40)))
    for scored in starter().score([Review("r", "b", 3.0, text=text) for text in texts]):
        chances = rounded(scored).star_probabilities
        assert chances == approx(scored.star_probabilities, abs=0.0101)
        assert sum(chances) == approx(1)
