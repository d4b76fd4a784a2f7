import json
import random

import nltk
import pytest

from fairstars.errors import FairstarsError
from offline import tagger as module
from offline.tagger import PUBLISHED, STAND_IN, load_tagger, train_perceptron

CORPUS = [
    [("It", "PRP"), ("is", "VBZ"), (word, tag), (".", ".")]
    for word, tag in [("better", "JJR"), ("good", "JJ"), ("water", "NN")] * 25
]


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A machine with no NLTK data and no network."""

    def refuse(*_, **__):
        raise ValueError("no route")

    monkeypatch.setattr(nltk.data, "path", [str(tmp_path / "nltk_data")])
    monkeypatch.setattr(nltk, "download", refuse)
    monkeypatch.setattr(module, "fetch_masc", refuse)
    return monkeypatch


def test_comparatives_are_counted_by_tag_in_every_sentence(tagger):
    assert (
        tagger.comparatives("The plot was better. The cover was good. The price was better.") == 2
    )
    assert tagger.comparatives("") == 0


def test_training_is_repeatable_and_leaves_the_global_generator_alone():
    state = random.getstate()
    assert train_perceptron(CORPUS[:9]).model.weights == train_perceptron(CORPUS[:9]).model.weights
    assert random.getstate() == state


def test_published_weights_are_downloaded_where_they_can_be(offline, tmp_path):
    def download(resource, **_):
        folder, trained = tmp_path / "nltk_data" / "taggers" / resource, train_perceptron(CORPUS)
        folder.mkdir(parents=True)
        for name, part in zip(trained.param_files(), trained.encode_json_obj(), strict=True):
            (folder / name).write_text(json.dumps(part))

    offline.setattr(nltk, "download", download)
    loaded = load_tagger(tmp_path)
    assert loaded.origin == PUBLISHED
    assert loaded.comparatives("It is better.") == 1


def test_the_stand_in_is_trained_once_and_says_so(offline, tmp_path, capsys):
    with pytest.MonkeyPatch.context() as connected:
        connected.setattr(module, "fetch_masc", lambda: CORPUS)
        assert load_tagger(tmp_path).origin == STAND_IN
    assert "MASC" in capsys.readouterr().err
    again = load_tagger(tmp_path)
    assert again.origin == STAND_IN
    assert again.comparatives("It is better. It is water.") == 1


def test_a_damaged_stand_in_is_trained_again(offline, tmp_path):
    (tmp_path / "tagger-masc.json").write_text('[{"bias"')
    offline.setattr(module, "fetch_masc", lambda: CORPUS)
    assert load_tagger(tmp_path).comparatives("It is better.") == 1


def test_with_no_source_the_error_names_the_cause_and_the_cure(offline, tmp_path):
    with pytest.raises(FairstarsError, match=r"no route.*conda-forge.*nltk\.downloader"):
        load_tagger(tmp_path)
