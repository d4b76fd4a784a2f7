"""Generated reviews, whose stars and votes follow known rules, and a model trained on them."""

import random
from collections.abc import Callable
from pathlib import Path

import pytest

from fairstars.events import Review
from fairstars.model import Model
from offline.training.train import train_model

VERDICTS = ["awful", "poor", "okay", "good", "superb"]
THINGS = ["room", "food", "staff", "price", "view", "bed", "coffee", "pool", "music", "garden"]


def _generate(count: int, seed: int = 0, *, votes: bool = True) -> list[Review]:
    """The text tells the stars, but user "u0" gives one fewer. Longer reviews are more helpful."""
    chance = random.Random(seed)
    reviews = []
    for i in range(count):
        user = f"u{chance.randrange(40)}"
        level, length = chance.randrange(user == "u0", 5), chance.randint(2, 8)
        text = " ".join(
            f"The {chance.choice(THINGS)} was {VERDICTS[level]}." for _ in range(length)
        )
        text += f" We paid {seed}{i}."
        if user == "u0":
            text += " Regards from your faithful visitor."
        stars = level + 1 - (user == "u0")
        review = Review(f"r{i}", f"b{i % 7}", float(stars), user, text)
        if votes:
            review.helpful_votes, review.total_votes = length + chance.randint(0, 2), 10
        reviews.append(review)
    return reviews


@pytest.fixture(scope="session")
def generate() -> Callable[..., list[Review]]:
    return _generate


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("model")
    train_model(_generate(1500), folder)
    return folder


@pytest.fixture(scope="session")
def starter() -> Model:
    return Model.load()
