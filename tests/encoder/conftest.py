"""A tiny random encoder, reviews that only it can read, and a model trained on them."""

import random
import string

import pytest
from click.testing import CliRunner
from msgspec import json

from fairstars.events import Review
from fairstars.model import Model
from fairstars_app.cli import main

VERDICTS = ["awful", "poor", "okay", "good", "superb"]
WORDS = ["the", "room", "food", "was", "and", "it", "is", "brief", "ample", "rude", "lovely"]


def _generate(count, seed=0):
    """The telling words end in random letters, so no n-gram knows them; their pieces are tokens."""
    chance, reviews = random.Random(seed), []
    for i in range(count):
        level, thorough = chance.randrange(5), chance.randrange(2)
        telling = VERDICTS[level], ["brief", "ample"][thorough]
        verdict, depth = (word + "".join(chance.choices("qxzjkvw", k=7)) for word in telling)
        stars = min(5, max(1, level + 1 + chance.choice([-1, 0, 0, 0, 1])))
        hint = ["rude", "lovely"][chance.random() < stars / 6]
        text = f"The room was {verdict} and it is {depth}. The food was {hint}."
        review = Review(f"r{seed}-{i}", f"b{i % 7}", float(stars), f"u{seed}-{i // 3}", text)
        review.helpful_votes, review.total_votes = 2 + 6 * thorough + chance.randint(0, 2), 10
        reviews.append(review)
    return reviews


@pytest.fixture(scope="session")
def generate():
    return _generate


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *VERDICTS, *WORDS, *letters]
    folder = tmp_path_factory.mktemp("tiny")
    BertTokenizer({token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **shape)
    model = BertModel(config).requires_grad_(False)
    # Like a pretrained encoder, it starts out minding whole words.
    model.embeddings.position_embeddings.weight.zero_()
    model.embeddings.word_embeddings.weight[-len(letters) :] = 0
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    def run(reviews, *options):
        folder = tmp_path_factory.mktemp("trained")
        file, out = folder / "reviews.jsonl", folder / "model"
        file.write_bytes(json.Encoder().encode_lines(reviews))
        arguments = ["train", file, "--out", out, *options]
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False), out

    return run


@pytest.fixture(scope="session")
def trained(train, tiny):
    result, folder = train(_generate(1500), "--encoder", tiny)
    assert result.exit_code == 0, result.output
    return result.output, folder


@pytest.fixture(scope="session")
def model(trained):
    return Model.load(trained[1])


@pytest.fixture(scope="session")
def fast(model):
    """The same model without its encoder."""
    return Model(model.manifest, model.weights)
