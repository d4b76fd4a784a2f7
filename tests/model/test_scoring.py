"""What the starter model makes of ordinary and odd texts."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import msgspec
import numpy as np
import pytest

from fairstars.errors import FairstarsError
from fairstars.events import Review, ScoredReview
from fairstars.model import HELPFULNESS_INPUTS

UNREADABLE = [
    None,
    "",
    " \n",
    "!!!",
    "12345",
    "🚗🏠",
    "<br /><br />",
    "\ud83d",
    "这家餐厅的菜非常好吃。服务也很周到。",
    "Отличный отель, всем рекомендую",
    "La comida estaba fría y el servicio fue muy lento. No volveré.",
    "Muy bueno",
    "Das Hotel war super",
    "Das Hotel war sauber und das Personal sehr freundlich.",
    "Très bon produit, je le recommande.",
    "Ottimo hotel in centro, personale gentile.",
    "Produto chegou rápido e funciona bem",
    "ga ok, take away lama",
    "rasa so so aja",
    "Очень плохо 😡",
    pytest.param("a" * 880_000, id="one letter"),
]
READABLE = [
    "Great!",
    "ok",
    "Terrible.",
    "LOVE IT 😍",
    "meh",
    "😍😍👍❤️",
    ":(",
    "Laggy",
    "Best hotel in Las Vegas",
    "Scrumptious tacos al pastor",
    "We ate at El Rincon de la Abuela and loved it",
    "Good \ud83d book\x00",
    pytest.param("good " * 176_000, id="one word"),
]


def review(text: str | None, stars: float = 4.0) -> Review:
    return Review("r", "b", stars, "u", text)


def check_contract(scored: ScoredReview) -> None:
    assert msgspec.json.decode(msgspec.json.encode(scored), type=ScoredReview) == scored


@pytest.mark.parametrize("text", UNREADABLE)
def test_unreadable_text_has_no_stars(starter, text):
    [scored] = starter.score([review(text)])
    assert scored.predicted_stars is None
    assert scored.star_probabilities is None
    check_contract(scored)


@pytest.mark.parametrize("text", READABLE)
def test_english_is_read(starter, text):
    [scored] = starter.score([review(text)])
    assert sum(scored.star_probabilities) == pytest.approx(1, abs=1e-3)
    expected = np.dot(scored.star_probabilities, range(1, 6))
    assert scored.predicted_stars == pytest.approx(expected, abs=2e-3)
    assert scored.user_bias is scored.adjusted_stars is msgspec.UNSET
    check_contract(scored)


def test_stars_follow_the_text(starter):
    texts = [
        "Awful. It broke on the first day, a total waste of money.",
        "It is okay. Not great, not bad, just average.",
        "Wonderful! I love it and highly recommend it.",
        "The food was good.",
        "The food was not very good.",
    ]
    bad, middling, great, good, negated = (
        scored.predicted_stars for scored in starter.score(list(map(review, texts)))
    )
    assert bad < 1.5 < 2.5 < middling < 3.5 < 4.7 < great
    assert negated < good - 1


def test_padding_is_not_helpful(starter):
    useful = (
        "I have used this kettle daily for six months. It boils a litre in three minutes, and the "
        "handle stays cool. The lid is a little stiff, but it is quieter than my old one and easy "
        "to clean. For the price, I recommend it."
    )
    real, *padded = starter.score(list(map(review, [useful, "a" * 880_000, "Good. " * 5000])))
    assert all(one.helpfulness < real.helpfulness - 0.1 for one in padded)


def test_stars_come_from_the_text_alone(starter):
    other = Review("x", "y", 1.0, "z", "A fine book.", "Five Stars", 1e9, None, 3, 9)
    first, second = starter.score([review("A fine book."), other])
    assert first.star_probabilities == second.star_probabilities


def test_a_result_depends_on_neither_batch_nor_thread(starter, generate):
    reviews = generate(200) + [review(t) for t in UNREADABLE + READABLE if isinstance(t, str)]
    random.Random(0).shuffle(reviews)
    alone = [starter.score([one])[0] for one in reviews]
    with ThreadPoolExecutor(4) as pool:
        assert all(batch == alone for batch in pool.map(starter.score, [reviews] * 8))
    assert starter.score([]) == []


def test_helpfulness_can_be_predicted_from_its_named_inputs(starter, generate):
    reviews = [*generate(20), review("Fine.", 2.5)]
    inputs = starter.helpfulness_inputs(reviews)
    named = dict(zip(HELPFULNESS_INPUTS, inputs[-1], strict=True))
    assert (named["one_star"], named["two_stars"], named["three_stars"]) == (0, 0.5, 0.5)
    ratios, probabilities = starter.predict_helpfulness(inputs)
    scored = starter.score(reviews)
    assert ratios == pytest.approx([one.helpfulness for one in scored], abs=1e-4)
    assert probabilities == pytest.approx([one.helpful_probability for one in scored], abs=1e-4)
    with pytest.raises(FairstarsError, match="inputs"):
        starter.predict_helpfulness(inputs[:, :3])


def test_an_explanation_points_into_the_original_text(starter):
    text = "🚗 The caf&eacute; was <b>wonderful</b>.<br />Sadly, the staff were rude."
    explanation = starter.explain(review(text))
    assert all(text[p.start : p.end] == p.text for p in explanation.phrases)
    by_weight = sorted(explanation.phrases, key=lambda phrase: phrase.weight)
    assert "wonderful" in by_weight[-1].text
    assert any("rude" in phrase.text and phrase.weight < 0 for phrase in by_weight)
    spans = sorted((phrase.start, phrase.end) for phrase in by_weight)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert msgspec.json.decode(msgspec.json.encode(explanation), type=type(explanation))


def test_an_empty_review_is_explained_as_too_short(starter):
    explanation = starter.explain(review(None))
    assert explanation.phrases == []
    assert {factor.name: factor.weight for factor in explanation.factors}["length"] < 0
