"""`train --encoder` and the models that it writes. One file, so that one process imports torch."""

import dataclasses
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.events import Review
from fairstars.model import Model, folder
from tests.rigs.reviews import assert_exact, produce, records_of
from tests.rigs.worker import Worker, eventually

pytestmark = pytest.mark.encoder


def errors(model, reviews):
    """Of the stars and of the vote ratio, for each review."""
    return np.array(
        [
            (r.stars - s.predicted_stars, r.helpful_votes / r.total_votes - s.helpfulness)
            for r, s in zip(reviews, model.score(reviews), strict=True)
        ]
    )


def test_it_lowers_both_errors_on_new_reviews_and_stays_calibrated(model, fast, generate, trained):
    reviews = generate(1000, seed=1)
    ours, without = errors(model, reviews), errors(fast, reviews)
    assert ((ours**2).mean(axis=0) < 0.7 * (without**2).mean(axis=0)).all()
    assert (abs(ours.mean(axis=0)) < [0.1, 0.03]).all()
    assert len(re.findall(r"^(stars|helpfulness) .* yes$", trained[0], re.MULTILINE)) == 2
    for scored in model.score(reviews[:50]):
        assert sum(scored.star_probabilities) == pytest.approx(1, abs=0.001)
        assert np.dot(scored.star_probabilities, range(1, 6)) == pytest.approx(
            scored.predicted_stars, abs=0.002
        )
    helpful = [review.helpful_votes > 8 for review in reviews]
    chances = ([scored.helpful_probability for scored in m.score(reviews)] for m in (model, fast))
    ours, without = (np.var(np.subtract(helpful, chance)) for chance in chances)
    assert ours < 0.9 * without


def test_a_review_gets_the_same_score_in_any_batch(model, generate):
    reviews = generate(60, seed=2)
    reviews = [replace(r, text=r.text * (1 + i % 9)) for i, r in enumerate(reviews)]
    alone = [model.score([review])[0] for review in reviews]
    assert model.score(reviews) == alone == model.score(reviews[::-1])[::-1]


def test_training_texts_keep_their_out_of_fold_scores(model, fast, generate):
    history = generate(1500)
    assert model.score(history) == fast.score(history)
    assert model.explain(history[0]) == fast.explain(history[0])


@pytest.mark.parametrize(
    "text", [None, "", "?!", "这家餐厅的菜非常好吃", "Das Essen ist nicht gut"]
)
def test_a_text_that_the_model_cannot_read_is_left_alone(model, fast, text):
    review = Review("r", "b", 4, text=text)
    assert model.score([review]) == fast.score([review])
    assert model.explain(review).scored.predicted_stars is None


def test_markup_surrogates_and_length_do_no_harm(model):
    plain = "The room was superbqxz and the food was lovely."
    texts = [plain, plain.replace("was ", "<b>w&#97;s</b> "), plain + "\ud800", plain * 20_000]
    first, marked, *others = model.score([Review("r", "b", 5, text=text) for text in texts])
    assert marked.star_probabilities == first.star_probabilities
    assert all(1 <= scored.predicted_stars <= 5 for scored in others)


def test_special_tokens_in_a_review_are_only_text(tiny):
    from fairstars.model.encoder.reading import Tokens

    tokens = Tokens((tiny / "tokenizer.json").read_bytes())
    assert tokens("good [SEP] food").count(3) == 1
    long = tokens("awful " + "food " * 5000 + "superb")
    assert (len(long), long[:2], long[-2:]) == (128, tokens("awful")[:2], tokens("superb")[-2:])


def test_an_explanation_is_of_the_served_score(model, fast):
    review = Review("r", "b", 4, text="The room was goodqxz and it is briefzz. The food was rude.")
    explanation = model.explain(review)
    [scored], [without] = model.score([review]), fast.score([review])
    assert explanation.scored == scored != without
    [rude] = [phrase for phrase in explanation.phrases if "rude" in phrase.text]
    [cut] = model.score([replace(review, text=review.text.replace(rude.text, ""))])
    assert rude.weight == pytest.approx(scored.predicted_stars - cut.predicted_stars, abs=0.001)
    [meaning] = [factor.weight for factor in explanation.factors if "encoder" in factor.name]
    assert meaning == pytest.approx(scored.helpfulness - without.helpfulness, abs=0.001)
    assert meaning < -0.1


def test_with_nothing_to_gain_it_stops_on_time_and_writes_the_fast_model(train, tiny, generate):
    reviews = generate(300)
    reviews = [replace(r, text=f"The food was good. We paid {r.review_id}.") for r in reviews]
    result, out = train(reviews, "--encoder", tiny, "--encoder-minutes", "1e-9")
    assert "on 0 reviews" in result.output
    assert "leaves it out" in result.output
    assert Model.load(out).id == Model.load(train(reviews)[1]).id


def test_the_default_encoder_suits_the_languages(generate):
    from offline.training.corpus import gather
    from offline.training.encoder.languages import ENGLISH, MULTILINGUAL, default_encoder

    english, lexicon = generate(400), Model.load().weights.short.lexicon
    german = [replace(r, text=f"Das Essen ist nicht gut, und {r.review_id}") for r in english]
    for reviews, wanted in [
        (english, ENGLISH),
        (english + german[:5], ENGLISH),
        (english + german[:100], MULTILINGUAL),
        (german, MULTILINGUAL),
    ]:
        assert default_encoder(gather(reviews)[0], lexicon) == wanted


def test_an_unsafe_or_unfit_encoder_is_refused_by_name(train, tiny, generate, tmp_path):
    import torch
    from safetensors.torch import load_file

    def changed(name, **config):
        copy = shutil.copytree(tiny, tmp_path / name)
        described = copy / "config.json"
        described.write_text(json.dumps(json.loads(described.read_text()) | config))
        return copy

    pickled = changed("pickled")
    torch.save(load_file(tiny / "model.safetensors"), pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    coded = changed("coded", model_type="own", auto_map={"AutoConfig": "own.Config"})
    (coded / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (changed("wordless") / "tokenizer.json").unlink()
    (changed("cut") / "model.safetensors").write_bytes(b"half a file")
    for encoder, cause in [
        (pickled, "safetensors"),
        (coded, "no code of its own"),
        (tmp_path / "wordless", "tokenizer"),
        (tmp_path / "cut", "cannot load"),
        (tmp_path / "absent", "cannot load"),
        (changed("decoder", model_type="gpt2"), "is a gpt2 model"),
        (changed("deeper", num_hidden_layers=2), "lacks weights"),
        (tiny / "config.json", "put FILE before --encoder"),
    ]:
        result, out = train(generate(300), "--encoder", encoder)
        assert result.exit_code and cause in result.output and not out.exists(), result.output
    assert not (tmp_path / "ran").exists()


def test_a_damaged_encoder_is_named(trained, tmp_path):
    manifest, weights, encoder = folder.load(trained[1])
    for damaged in (
        encoder._replace(graph=encoder.graph[:99]),
        encoder._replace(stars=encoder.stars[1:]),
    ):
        folder.save(tmp_path, weights, manifest.prior, manifest.constants, {}, damaged)
        with pytest.raises(FairstarsError, match="is damaged"):
            Model.load(tmp_path)


def test_a_worker_serves_it_without_torch_in_batches_bounded_by_time(
    settings, trained, model, generate
):
    settings = dataclasses.replace(settings, model=str(trained[1]))
    events = to_builtins([replace(r, created_at=1.6e9) for r in generate(600, seed=3)])
    produce(settings, events)
    with Worker(settings, module="tests.encoder.slowed") as worker:
        worker.ready()
        eventually(lambda: records_of(settings, settings.scored_topic))
        assert worker.get("/health")[0] == 200
        libraries = Path(f"/proc/{worker.process.pid}/maps").read_text()
        assert "onnxruntime" in libraries and "libtorch" not in libraries
        assert worker.stop() == 0
    assert len(records_of(settings, settings.scored_topic)) < len(events) / 2
    with Worker(settings):
        assert_exact(settings, events, model)


HIDING = """
import sys
hidden = sys.argv.pop(1)
class Hider:
    def find_spec(name, *_):
        if name == hidden:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Hider)
import fairstars_app.__main__
"""


def without(package, *arguments):
    command = [sys.executable, "-c", HIDING, package, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_missing_extra_is_named(trained, tmp_path):
    done = without("onnxruntime", "explain", "Good.", "--model", trained[1])
    assert done.returncode == 1 and "'.[encoder-runtime]'" in done.stderr
    done = without("torch", "train", "absent.jsonl", "--out", tmp_path, "--encoder")
    assert done.returncode == 1 and "'.[encoder]'" in done.stderr
