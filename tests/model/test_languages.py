"""Which languages a model reads, and what becomes of the others."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

from fairstars.events import Review
from fairstars.model import Model
from offline.training.train import train_model

STEMS = {
    "Korean": ("영화 배우 연기 음악 결말 내용", "최고", "최악", "가는도은을를만"),
    "Russian": ("фильм актёр сюжет звук конец", "отлично", "ужасно", ["", "ы", "ом"]),
    "Spanish": ("comida servicio libro precio cama", "muy buen", "muy mal", "oa"),
}


def written_in(language, count, seed=0):
    things, good, bad, endings = STEMS[language]
    chance, reviews = random.Random(seed), []
    for i in range(count):
        stars, verdict = chance.choice([(5.0, good), (1.0, bad)])
        words = [*chance.sample(things.split(), 2), verdict]
        # Korean words carry endings, so most are new.
        many = 3 if language == "Korean" else 1
        text = " ".join(word + "".join(chance.choices(endings, k=many)) for word in words)
        reviews.append(Review(f"{language}{i}", "b", stars, text=f"{text} {seed}{i}"))
    return reviews


@pytest.fixture(scope="module")
def mixed(generate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    others = written_in("Korean", 220) + written_in("Spanish", 220) + written_in("Russian", 40)
    _, report = train_model(generate(25_000, votes=False) + others, folder)
    assert report.tally.unreadable == 40
    return Model.load(folder)


@pytest.mark.parametrize("language", ["Korean", "Spanish"])
def test_a_language_with_under_1_percent_of_a_site_is_read(mixed, language):
    scored = mixed.score(written_in(language, 100, seed=1))
    assert np.mean([(one.stars - one.predicted_stars) ** 2 for one in scored]) < 1


def test_a_few_stray_reviews_teach_no_language(mixed):
    assert {one.predicted_stars for one in mixed.score(written_in("Russian", 50, 1))} == {None}


def test_a_borrowed_helpfulness_model_does_not_judge_a_language_that_it_cannot_read(mixed):
    texts = "영화는 최고", "영화는 최악"
    good, bad = mixed.score([Review("r", "b", 4.0, text=text) for text in texts])
    assert good.predicted_stars > bad.predicted_stars
    assert good.helpfulness == bad.helpfulness


def test_unread_text_is_as_helpful_as_read_text_of_its_size_and_no_more(trained_folder, generate):
    model = Model.load(trained_folder)
    cipher = str.maketrans(
        {code: 0x430 + code % 32 for code in range(65, 123) if chr(code).isalpha()}
    )
    reviews = generate(400, seed=1)
    read = np.array([one.helpfulness for one in model.score(reviews)])
    scored = model.score([replace(one, text=one.text.translate(cipher)) for one in reviews])
    assert {one.predicted_stars for one in scored} == {None}
    unread, short = np.array([one.helpfulness for one in scored]), read < np.median(read)
    assert unread[short].mean() == pytest.approx(read[short].mean(), abs=0.07)
    assert unread[~short].mean() == pytest.approx(read.mean(), abs=0.07)


def test_more_gibberish_earns_no_more_and_is_explained_by_stars_and_length(starter):
    chance = random.Random(0)
    words = ["".join(chance.choices("qxzjkvw", k=7)) for _ in range(3000)]
    reviews = [Review("r", "b", 4.0, text=" ".join(words[:count])) for count in (2, 400, 3000)]
    brief, long, longest = (one.helpfulness for one in starter.score(reviews))
    assert brief + 0.2 < long == longest
    assert long == pytest.approx(0.8, abs=0.07)
    assert {factor.name for factor in starter.explain(reviews[1]).factors} == {"stars", "length"}
    [ratio], _ = starter.predict_helpfulness(starter.helpfulness_inputs(reviews[1:2]))
    assert ratio == pytest.approx(long, abs=1e-4)
