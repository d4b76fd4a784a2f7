"""`evaluate` with two models, and its figures for each kind of text."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from fairstars.model import Model
from fairstars.movement import Movement
from fairstars.ratings import Rating
from fairstars_app.cli import main
from offline.evaluation.kinds import script_of
from offline.evaluation.statistics import clustered, estimate
from offline.training.train import train_model


@pytest.fixture(scope="module")
def models(reviews, tmp_path_factory):
    """One learnt three quarters of the reviews, and one the same with their stars upside down."""
    folder, learnt = tmp_path_factory.mktemp("two"), [r for n, r in enumerate(reviews) if n % 4]
    train_model(learnt, folder / "right")
    train_model([replace(r, stars=6 - r.stars, total_votes=None) for r in learnt], folder / "wrong")
    return str(folder / "right"), str(folder / "wrong")


def evaluate(file, *models):
    options = [word for model in models for word in ("--model", model)]
    return CliRunner().invoke(main, ["evaluate", file, *options, "--json"], catch_exceptions=False)


def compared(file, *models):
    result = evaluate(file, *models)
    found = json.loads(result.stdout)
    return result.exit_code, {row["measure"]: row for row in found["comparison"]["measures"]}, found


def test_a_worse_model_fails_and_a_better_or_equal_one_passes(reviews, saved, models):
    file, (right, wrong) = saved(reviews), models
    code, measures, found = compared(file, right, wrong)
    assert (code, measures["Star MSE"]["verdict"]) == (1, "worse")
    errors = [(s.stars - s.predicted_stars) ** 2 for s in Model.load(wrong).score(reviews)]
    assert measures["Star MSE"]["new"] == pytest.approx(np.mean(errors))
    assert found["ratings"]["moves"][0]["moved"] > 0
    code, measures, _ = compared(file, wrong, right)
    assert (code, measures["Star MSE"]["verdict"]) == (0, "better")
    code, measures, found = compared(file, right, right)
    assert (code, {row["verdict"] for row in measures.values()}) == (0, {"same"})
    assert [row["moved"] for row in found["ratings"]["moves"]] == [0, 0]


def test_what_a_model_remembers_does_not_count_for_it(reviews, saved, models):
    _, measures, found = compared(saved(reviews), "starter", models[0])
    assert [row["trained_on"] for row in found["comparison"]["models"]] == [0, 300]
    assert [row["cases"] for row in measures.values()][:3] == [400, 100, 100]


def test_a_model_cannot_win_by_declining_to_read(reviews, saved, tmp_path):
    words = ["ужасно", "плохо", "средне", "хорошо", "отлично"]
    russian = [
        replace(r, text=f"Эта книга написана {words[r.stars - 1]}, страница {n}", total_votes=None)
        for n, r in enumerate(reviews)
    ]
    train_model(russian, tmp_path)
    code, measures, found = compared(saved(reviews), "starter", str(tmp_path))
    assert found["comparison"]["models"][1]["unread"] == 400
    assert measures["Star MSE"]["new"] == pytest.approx(np.var([r.stars for r in reviews]))
    assert (code, measures["Star MSE"]["verdict"]) == (1, "worse")


def test_too_few_reviews_and_too_many_models_are_refused(reviews, saved):
    result = evaluate(saved(reviews[:20]), "starter", "starter")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "at least 30 authors" in result.stderr
    assert evaluate(saved(reviews), *["starter"] * 3).exit_code == 2


def test_an_authors_reviews_count_as_one_case():
    values = np.random.default_rng(0).normal(size=50)
    repeated = clustered(values.repeat(10), np.arange(50).repeat(10))
    assert repeated == pytest.approx(estimate(values))


def test_a_first_decimal_changes_at_the_half():
    pairs = [(4.249, 4.25), (4.25, 4.349), (3.0, 3.0), (2.0, 1.5)]
    ratings = [[Rating("b", 1, 3, value, 3) for value in pair] for pair in pairs]
    assert Movement.of("adjusted", ratings).row() == ("adjusted", 4, 3, 2, 50, 1, 1, 0.15, 0.5)


def test_scripts():
    texts = [
        "Très bon",
        "iPhone용 케이스로 정말 좋아요",
        "最高の映画",
        "很好",
        "Отлично",
        "10/10",
        "👍",
    ]
    names = ["Latin", "Hangul", "Japanese", "Han", "Cyrillic", "No letters", "No letters"]
    assert list(map(script_of, texts)) == names


def test_figures_by_script_and_length(reviews, saved):
    texts = ["정말 재미있는 영화였어요", "A wonderful book", None]
    more = [replace(reviews[0], review_id=f"m{n}", text=t, stars=5) for n, t in enumerate(texts)]
    long = [review for review in reviews if len(review.text) >= 60]
    kinds = json.loads(evaluate(saved(long + more)).stdout)["kinds_of_text"]
    latin, hangul = kinds["by_script"]
    assert (latin["reviews"], latin["unread_share"]) == (len(long) + 1, 0)
    assert (hangul["script"], hangul["unread_share"], hangul["mse"]) == ("Hangul", 1, None)
    short = kinds["by_length"][0]
    assert (short["reviews"], short["unread_share"]) == (2, 0.5)
    error = 5 - Model.load().score(more)[1].predicted_stars
    assert short["mse"] == pytest.approx(error**2)
