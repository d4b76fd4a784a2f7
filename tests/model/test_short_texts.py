"""What a newcomer types first."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from fairstars.events import Review
from fairstars.model import Model
from offline.training.train import train_model

KINDS = tomllib.loads(Path(__file__).with_name("short_texts.toml").read_text("utf-8"))


def stars(model, *texts):
    scored = model.score([Review("r", "b", 4.0, text=text) for text in texts])
    return np.array([one.predicted_stars for one in scored], float)


def effects(model, text):
    phrases = model.explain(Review("r", "b", 4.0, text=text)).phrases
    return {phrase.text: phrase.weight for phrase in phrases}


@pytest.mark.parametrize("kind", KINDS)
def test_most_short_texts_fall_on_the_right_side(starter, kind):
    assert (stars(starter, *KINDS[kind]["bad"]) < 3).mean() >= 0.6
    assert (stars(starter, *KINDS[kind]["good"]) > 3).mean() >= 0.75


@pytest.mark.parametrize("text", ["I dont like it", "Service 😡😡", "Keeps crashing after update"])
def test_a_complaint_is_not_praise(starter, trained_folder, text):
    assert stars(starter, text) < 3
    # This site's reviews have none of those words, and no emoji.
    assert stars(Model.load(trained_folder), text) < 3


def test_a_site_learns_what_its_own_users_mean_by_an_emoji(generate, starter, tmp_path):
    reviews = generate(600, votes=False)
    for i, review in enumerate(reviews):
        review.text = f"The food, number {i} " + ("😭" if review.stars > 3 else "")
    train_model(reviews, tmp_path)
    assert stars(Model.load(tmp_path), "The food 😭") > 4 > stars(starter, "The food 😭")


def test_effects_have_the_signs_that_a_reader_expects(starter):
    assert effects(starter, "Great!")["Great"] > 1
    assert effects(starter, "Awful!")["Awful"] < -1
    assert effects(starter, "Service 😡😡")["😡😡"] < -1
    negated = effects(starter, "Sorry, dont like it")
    assert "like" not in negated
    assert negated["dont like it"] < 0
    mixed = effects(starter, "Delicious, but rude")
    assert mixed["Delicious"] > 0 > mixed["rude"]
