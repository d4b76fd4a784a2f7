"""Fit the peers' models on the user's file, once."""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import fasttext
import joblib
import lightgbm
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.corpus import Corpus
from benchmarks.files import write_reviews
from benchmarks.peers import features
from benchmarks.processes import CACHE, FAIRSTARS, run
from fairstars.events import Review
from fairstars.model import Model
from fairstars.model.folder import STARTER
from fairstars.settings import Settings

_FEWEST_VOTED = 500


def trained(corpus: Corpus, fit: Callable[[Sequence[Review], Path], None]) -> Path:
    """The folder that `fit` filled, cached by the file, the starter model and the training code."""
    key = hashlib.sha256()
    for path in (corpus.file, STARTER / "manifest.json", Path(__file__), Path(features.__file__)):
        with path.open("rb") as content:
            key.update(hashlib.file_digest(content, "sha256").digest())
    folder = CACHE / key.hexdigest()[:16] / fit.__name__
    if not folder.exists():
        print(f"Training models, once, into {folder}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            fit([review for review in corpus.sample(100_000) if review.text], partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return folder


def fit_usual(reviews: Sequence[Review], folder: Path) -> None:
    """TF-IDF with logistic regression, and one forest for both helpfulness outputs."""
    # Each model's cost for one review hardly depends on how many it was fitted on.
    reviews = reviews[:: max(1, len(reviews) // 20_000)]
    stars = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True),
        LogisticRegression(C=4, tol=1e-3),
    ).fit([review.text for review in reviews], [_label(review) for review in reviews])
    # In the other order, SciPy copies all the weights for each prediction.
    stars[-1].coef_ = np.asfortranarray(stars[-1].coef_)
    inputs, ratios = _helpfulness_examples(reviews)
    forest = RandomForestRegressor(150, min_samples_leaf=5, random_state=0)
    forest.fit(inputs, np.column_stack([ratios, ratios > 0.8]))
    joblib.dump((stars, forest), folder / "models.joblib")


def fit_fasttext(
    reviews: Sequence[Review], folder: Path, line_of: Callable[[bytes], bytes]
) -> None:
    lines = folder / "lines.txt"
    with lines.open("wb") as out:
        for i in np.random.default_rng(0).permutation(len(reviews)):
            line = line_of((reviews[i].text or "").encode())
            out.write(b"__label__%d %s" % (_label(reviews[i]), line))
    fasttext.train_supervised(
        str(lines), wordNgrams=2, dim=10, epoch=5, lr=0.5, minCount=2, thread=1, verbose=0
    ).save_model(str(folder / "stars.bin"))
    lines.unlink()


def fit_strong(reviews: Sequence[Review], folder: Path) -> None:
    """fastText for stars, and two small LightGBM models for helpfulness."""
    fit_fasttext(reviews, folder, features.fasttext_line)
    inputs, ratios = _helpfulness_examples(reviews)
    for objective, labels in (("regression", ratios), ("binary", ratios > 0.8)):
        options = {"objective": objective, "num_leaves": 15, "num_threads": 1, "verbose": -1}
        booster = lightgbm.train(options, lightgbm.Dataset(inputs, labels), 50)
        booster.save_model(folder / f"{objective}.txt")


def fit_fairstars(reviews: Sequence[Review], folder: Path) -> None:
    """A second Fairstars model, for a rescore to move to."""
    file = write_reviews(folder / "reviews.jsonl", reviews[:: max(1, len(reviews) // 5_000)])
    run((*FAIRSTARS, "train", file, "--out", folder / "model"), Settings())
    file.unlink()


def _label(review: Review) -> int:
    return int(review.stars + 0.5)


def _helpfulness_examples(reviews: Sequence[Review]) -> tuple[np.ndarray, np.ndarray]:
    voted = [review for review in reviews if (review.total_votes or 0) >= 5]
    ratios = [(review.helpful_votes or 0) / (review.total_votes or 1) for review in voted]
    if len(voted) < _FEWEST_VOTED:
        # Only speed is compared, so any plausible labels will grow trees of the right size.
        voted = list(reviews[:20_000])
        ratios = [scored.helpfulness for scored in Model.load().score(voted)]
    texts = [review.text or "" for review in voted]
    columns = features.measure_texts(texts, [text.encode() for text in texts])
    return np.column_stack([*columns, [review.stars for review in voted]]), np.array(ratios)
