"""Model-written reviews with known effects planted in them, and a tagger of their few words."""

import random
from collections.abc import Callable
from pathlib import Path

import msgspec
import pytest

from fairstars.events import Review
from offline.tagger import Tagger, train_perceptron

OPINIONS = {1: "terrible", 2: "disappointing", 3: "average", 4: "good", 5: "wonderful"}
THINGS = ["book", "story", "ending", "plot", "cover", "author", "chapter", "price", "writing"]
USERS, BUSINESSES, REVIEWS_EACH = 40, 20, 10


@pytest.fixture(scope="session")
def tagger() -> Tagger:
    sentences = [
        [("The", "DT"), (thing, "NN"), ("was", "VBD"), (word, tag), (".", ".")]
        for thing in THINGS
        for word, tag in [("better", "JJR"), *((word, "JJ") for word in OPINIONS.values())]
    ]
    return Tagger(train_perceptron(sentences), "a test tagger")


@pytest.fixture(scope="session")
def reviews() -> list[Review]:
    """Users give a star more or less than they write, or neither.

    Votes favour long reviews, punish one star, and improve over each user's career.
    """
    draw, made = random.Random(0), []
    for user in range(USERS):
        for turn, business in enumerate(draw.sample(range(BUSINESSES), REVIEWS_EACH)):
            felt = min(max(1 + business % 5 + draw.choice((-1, 0, 0, 1)), 1), 5)
            stars = min(max(felt + user % 3 - 1, 1), 5)
            length = draw.randint(2, 8)
            words = [OPINIONS[felt]] * length + ["better"] * draw.randint(0, 2)
            text = " ".join(f"The {draw.choice(THINGS)} was {word}." for word in words)
            made.append(
                Review(
                    f"r{len(made)}",
                    f"b{business}",
                    stars,
                    f"u{user}",
                    f"{text} I read page {len(made)}.",
                    created_at=1.6e9 + turn * 1e6 + user,
                    helpful_votes=50 + 3 * length + turn - 40 * (stars == 1) + draw.randint(0, 15),
                    total_votes=100,
                )
            )
    return made


@pytest.fixture(scope="session")
def without(reviews: list[Review]) -> Callable[..., list[Review]]:
    """The same reviews, less the named fields."""
    return lambda *fields: [
        msgspec.structs.replace(review, **dict.fromkeys(fields)) for review in reviews
    ]


@pytest.fixture
def saved(tmp_path: Path) -> Callable[[list[Review]], str]:
    def save(reviews: list[Review]) -> str:
        path = tmp_path / "reviews.jsonl"
        path.write_bytes(msgspec.json.Encoder().encode_lines(reviews))
        return str(path)

    return save
