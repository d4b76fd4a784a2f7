"""Training on generated reviews, whose rules are known."""

import json
import random

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.model import Model
from fairstars_app.commands.models import explain, train
from offline.metrics import spearman
from offline.training.corpus import gather
from offline.training.train import train_model


def residuals(model, reviews):
    return np.array([one.stars - one.predicted_stars for one in model.score(reviews)])


def test_both_models_learn_the_rules(trained_folder, generate):
    model = Model.load(trained_folder)
    unseen = [review for review in generate(300, seed=1) if review.user_id != "u0"]
    assert np.mean(residuals(model, unseen) ** 2) < 0.02
    helpfulness = [scored.helpfulness for scored in model.score(unseen)]
    assert spearman([review.helpful_votes for review in unseen], helpfulness) > 0.85
    assert model.prior == pytest.approx(np.mean([one.stars for one in generate(1500)]), abs=1e-3)


def test_a_harsh_user_stays_harsh_on_the_reviews_that_were_trained_on(trained_folder, generate):
    model = Model.load(trained_folder)
    harsh = [review for review in generate(1500) if review.user_id == "u0"]
    assert residuals(model, harsh).mean() == pytest.approx(-1, abs=0.2)
    assert np.array_equal(
        residuals(model, [replace(one, text=f"<p>{one.text.upper()}") for one in harsh]),
        residuals(model, harsh),
    )
    # The fitted model has learnt this user's sign-off, which hides part of the bias.
    edited = [replace(review, text=f"{review.text} 0") for review in harsh]
    assert residuals(model, edited).mean() > residuals(model, harsh).mean() + 0.2


def test_the_seed_fixes_the_model_in_any_order_of_input(generate, tmp_path):
    reviews = generate(300)
    ids = [
        train_model(given, tmp_path, seed=seed)[0].id
        for given, seed in ((reviews, 0), (reviews[::-1], 0), (reviews, 1))
    ]
    assert ids[0] == ids[1] != ids[2]


def test_duplicates_go_and_no_user_spans_two_folds(generate):
    reviews = generate(300)
    copies = [replace(review, text=review.text.lower() + "<br />") for review in reviews[:50]]
    corpus, tally = gather([*reviews, *copies, replace(reviews[0], text="!!!")])
    assert (len(corpus), tally.duplicates, tally.without_words) == (300, 50, 1)
    assert len(set(zip(corpus.users, corpus.folds(0), strict=True))) == len(set(corpus.users))


def test_too_many_reviews_are_sampled_evenly(generate):
    reviews = generate(12_000)
    corpus, tally = gather(reviews, limit=1000)
    assert (len(corpus), tally.beyond_limit) == (1000, 11_000)
    assert np.array_equal(corpus.keys, gather(reviews)[0].keys[:1000])
    early = {review.text.encode() for review in reviews[:6000]}
    assert 430 < sum(text in early for text in corpus.texts) < 570


def test_half_stars_and_absent_stars(generate, tmp_path):
    reviews = [replace(one, stars=4.5 if one.stars > 2 else 1.0) for one in generate(1500)]
    train_model(reviews, tmp_path)
    unseen = [one for one in generate(200, seed=1) if one.stars > 3]
    predicted = [scored.predicted_stars for scored in Model.load(tmp_path).score(unseen)]
    assert np.mean(predicted) == pytest.approx(4.5, abs=0.15)


def test_a_model_reads_the_language_that_it_was_trained_on(generate, tmp_path):
    chance, reviews = random.Random(0), generate(400, votes=False)
    for i, review in enumerate(reviews):
        verdict = "excelente" if review.stars > 3 else "horrible"
        review.text = f"La {chance.choice(['comida', 'cama'])} es muy {verdict}, pagué {i}"
    train_model(reviews, tmp_path)
    texts = [
        "La comida es muy excelente, pagué",
        "La cama es muy horrible, pagué",
        "The bed was very good",
    ]
    good, bad, english = Model.load(tmp_path).score([replace(reviews[0], text=t) for t in texts])
    assert good.predicted_stars > bad.predicted_stars + 1.5
    assert english.predicted_stars is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"text": None}, "at least 200 reviews.*300 with no words"),
        ({"text": "Good"}, "299 with a duplicate text"),
        ({"user_id": "me"}, "held-out users"),
        ({"stars": 5.0}, "every review has 5 stars"),
    ],
)
def test_too_little_to_learn_from_is_refused(generate, tmp_path, change, cause):
    with pytest.raises(FairstarsError, match=cause):
        train_model([replace(one, **change) for one in generate(300)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_bad_destination_is_refused_before_reading(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(FairstarsError, match="not a folder"):
        train_model([], tmp_path / "manifest.json" / "out")
    with pytest.raises(FairstarsError, match="not a model's"):
        train_model([], tmp_path)


def test_train_without_votes_keeps_the_starters_helpfulness(generate, starter, tmp_path):
    reviews = generate(300, votes=False)
    (tmp_path / "in.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(reviews))
    result = CliRunner().invoke(train, [str(tmp_path / "in.jsonl"), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    assert "Kept the starter's helpfulness model" in result.stdout
    assert "mean or mode" in result.stdout
    ours, theirs = Model.load(tmp_path / "out").score(reviews), starter.score(reviews)
    assert [one.helpfulness for one in ours] == [one.helpfulness for one in theirs]


def test_explain_prints_a_table_or_json():
    table = CliRunner().invoke(explain, ["Not\x1b\x07 good at all", "--stars", "1"])
    assert "good" in table.stdout
    assert "\x1b" not in table.stdout
    piped = CliRunner().invoke(explain, ["-", "--json"], input=b"Wonderful \xff book")
    assert json.loads(piped.stdout)["phrases"][0]["text"].startswith("Wonderful")
    assert "no text that this model can read" in CliRunner().invoke(explain, ["!!!"]).stdout
