"""Train the encoder tier on top of the fast tier's out-of-fold predictions."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from fairstars.model.encoder.corrections import corrected_helpfulness, corrected_stars, logarithms
from fairstars.model.encoder.reading import Reader, Tokens
from fairstars.model.encoder.weights import EncoderWeights
from offline.training.corpus import FOLDS, Corpus
from offline.training.encoder.corrections import fit_helpfulness_correction, fit_star_correction
from offline.training.encoder.export import export
from offline.training.encoder.heads import star_shares
from offline.training.encoder.options import Comparison, EncoderReport
from offline.training.encoder.pretrained import Pretrained
from offline.training.encoder.split import split
from offline.training.encoder.tuning import Targets, fine_tune
from offline.training.lots import deal

_MIN_HELD = 30
_STARS = np.arange(1, 6)


def fit_encoder(
    pretrained: Pretrained,
    lexicon: np.ndarray,
    corpus: Corpus,
    fast_stars: np.ndarray,
    fast_votes: np.ndarray,
    minutes: float,
    seed: int,
) -> tuple[EncoderWeights | None, EncoderReport]:
    """Give no weights unless held-out users show a gain.

    `fast_stars` has five probabilities for each review. `fast_votes` has its vote ratio and helpful
    probability, or NaN.
    """
    random, tokens = np.random.default_rng(seed), Tokens(pretrained.tokenizer)
    stars, ratios = corpus.stars, corpus.ratios

    def tokens_of(row: int) -> list[int]:
        return tokens(corpus.texts[row].decode("utf-8", "surrogatepass"))

    rows = split(corpus.users, np.isfinite(fast_votes[:, 0]), random)
    targets = Targets(star_shares(stars), logarithms(fast_stars), ratios - fast_votes[:, 0])
    tuned, seen = fine_tune(pretrained, tokens_of, rows.tuning, targets, minutes * 60, random)
    graph = export(tuned)
    # From the graph that is served, so that the corrections allow for its rounding.
    held, read = np.union1d(rows.stars, rows.votes), Reader(graph)
    features = _features(lambda row: read(tokens_of(row)), held)

    def of(rows: np.ndarray) -> np.ndarray:
        return features[np.searchsorted(held, rows)]

    def star_errors(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return stars[rows] - corrected_stars(weights, of(rows), fast_stars[rows]) @ _STARS

    def vote_errors(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        predicted = corrected_helpfulness(weights, of(rows), stars[rows], fast_votes[rows])
        return ratios[rows] - predicted[:, 0]

    width, judged = features.shape[1], partial(_judged, users=corpus.users, seed=seed)
    with threadpool_limits(1):
        for_stars, star_figures = judged(
            lambda rows: fit_star_correction(of(rows), fast_stars[rows], stars[rows]),
            star_errors,
            np.zeros((width + 6, 5), np.float32),
            rows.stars,
        )
        for_votes, vote_figures = judged(
            lambda rows: fit_helpfulness_correction(
                of(rows), stars[rows], fast_votes[rows], ratios[rows]
            ),
            vote_errors,
            np.zeros((2, width + 1, 2), np.float32),
            rows.votes,
        )
    report = EncoderReport(
        pretrained.name, len(pretrained.layers), minutes, seen, star_figures, vote_figures
    )
    files = np.frombuffer(graph, np.uint8), np.frombuffer(pretrained.tokenizer, np.uint8)
    return EncoderWeights(*files, lexicon, for_stars, for_votes) if report.kept else None, report


def _features(read: Callable[[int], np.ndarray], rows: np.ndarray) -> np.ndarray:
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        done = threads.map(read, rows)
        return np.array([*tqdm(done, "Checking", len(rows), unit="review", disable=None)])


def _judged(
    fit: Callable[[np.ndarray], np.ndarray],
    errors: Callable[[np.ndarray, np.ndarray], np.ndarray],
    unchanged: np.ndarray,
    rows: np.ndarray,
    users: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, Comparison | None]:
    """A correction, or `unchanged` unless it gains two standard errors out of fold."""
    if len(rows) < _MIN_HELD:
        return unchanged, None
    # A site with few users has few among these rows, and then only reviews can be dealt out.
    groups = users[rows] if len(np.unique(users[rows])) >= FOLDS else rows
    folds, after = deal(groups, FOLDS, seed), np.empty(len(rows))
    for fold in range(FOLDS):
        after[folds == fold] = errors(fit(rows[folds != fold]), rows[folds == fold]) ** 2
    before = errors(unchanged, rows) ** 2
    gains = before - after
    kept = bool(gains.mean() > 2 * gains.std() / np.sqrt(len(rows)))
    figures = Comparison(len(rows), float(before.mean()), float(after.mean()), kept)
    return fit(rows) if kept else unchanged, figures
