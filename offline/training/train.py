"""Train the models and the rating's constants, check them on held-out reviews, and save them."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from fairstars.errors import FairstarsError
from fairstars.events import Review
from fairstars.formula import HEADLESS, Formula
from fairstars.model import Model, folder
from fairstars.model.consensus import NO_HEAD
from fairstars.model.held_out import hold_out
from fairstars.model.scoring import score_batch
from fairstars.model.short import ShortTexts
from fairstars.model.weights import Weights
from offline.metrics import (
    HELPFUL_RATIO,
    HelpfulnessFigures,
    StarFigures,
    helpfulness_figures,
    star_figures,
    whole_stars,
)
from offline.training.blend import fit_blend
from offline.training.consensus import fit_consensus
from offline.training.constants import Fit, fit_constants, rated_sample
from offline.training.corpus import FOLDS, MAX_REVIEWS, Corpus, Tally, gather
from offline.training.encoder.options import EncoderOptions, EncoderReport
from offline.training.encoder.trainer import EncoderTrainer, check_extra
from offline.training.helpfulness import fit_helpfulness
from offline.training.lexicon import fit_lexicon
from offline.training.stars import fit_stars

MIN_REVIEWS = 200
MIN_VOTED = 200
_STEPS = 1 + 2 * FOLDS  # for each model: its vocabulary, then each fold's heads and network


@dataclass(frozen=True)
class Report:
    """What a model was trained on, and its figures on held-out users beside the baselines'."""

    seed: int
    tally: Tally
    voted: int
    stars: StarFigures
    stars_baseline: StarFigures
    stars_starter: StarFigures | None  # None if it cannot read the language
    helpfulness: HelpfulnessFigures | None  # None if the starter's model was kept
    helpfulness_baseline: HelpfulnessFigures | None
    consensus: bool  # the model has the head
    rating: Fit | None  # None if too few businesses have earlier and later reviews
    encoder: EncoderReport | None


def train_model(
    reviews: Iterable[Review],
    out: Path,
    *,
    seed: int = 0,
    limit: int = MAX_REVIEWS,
    short: ShortTexts | None = None,
    encoder: EncoderOptions | None = None,
) -> tuple[folder.Manifest, Report]:
    """Write a model to `out`. The same reviews and seed give the same model on one machine.

    `short` is the short-text model to build on, by default the starter's. An `encoder` is
    trained by the clock, so it differs from run to run.
    Raises FairstarsError, before anything is written, if there is too little to learn from.
    """
    _check_destination(out)
    if encoder:
        check_extra()
    corpus, tally = gather(reviews, limit)
    if short is None:
        short = folder.load(folder.STARTER)[1].short
    lexicon, readable = fit_lexicon(corpus, short.lexicon)
    corpus, tally.unreadable = corpus[readable], int((~readable).sum())
    _check_enough(corpus, tally)
    trainer = EncoderTrainer(encoder, corpus, lexicon, short.lexicon) if encoder else None
    voted = corpus[corpus.voted]
    has_votes = len(voted) >= MIN_VOTED and len(np.unique(voted.users)) >= FOLDS

    helpful_figures = helpful_baseline = predictions = None
    steps = _STEPS * (1 + has_votes) + 2  # then the consensus head, and the constants
    progress = tqdm(desc="Training", total=steps, unit="step", disable=None)
    # The matrices are so small that threads only slow them down.
    with progress, threadpool_limits(1):
        stars, probabilities = fit_stars(corpus, seed, progress.update)
        short, probabilities = fit_blend(corpus, probabilities, short)
        if has_votes:
            helpfulness, typical, predictions = fit_helpfulness(
                corpus, lexicon, seed, progress.update
            )
            helpful_figures = helpfulness_figures(voted.ratios, *predictions)
            helpful_baseline = _helpfulness_baseline(voted.ratios)
        else:
            starter = Model.load().weights
            helpfulness, typical = starter.helpfulness, starter.typical_inputs
        predicted = probabilities @ np.arange(1, 6)
        consensus = fit_consensus(corpus, stars.table, predicted, seed)
        progress.update()
        defaults = HEADLESS if consensus is NO_HEAD else Formula()
        constants, fit = fit_constants(rated_sample(corpus, predicted, consensus), defaults)
        progress.update()
    tuned, tuning = trainer.fit(probabilities, predictions, seed) if trainer else (None, None)

    report = Report(
        seed,
        tally,
        len(voted),
        star_figures(corpus.stars, probabilities),
        _star_baseline(corpus.stars),
        _starter_figures(corpus),
        helpful_figures,
        helpful_baseline,
        consensus is not NO_HEAD,
        fit,
        tuning,
    )
    held_out = hold_out(corpus.keys, probabilities)
    weights = Weights(stars, helpfulness, lexicon, held_out, typical, consensus, short)
    prior = round(float(corpus.stars.mean()), 3)
    training = {name: value for name, value in asdict(report).items() if name != "stars_starter"}
    return folder.save(out, weights, prior, constants, training, tuned), report


def _check_destination(out: Path) -> None:
    """Find out before the work, not after it, that the model cannot be written."""
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise FairstarsError(f"cannot write the model to {out}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise FairstarsError(f"cannot write the model to {out}: {nearest} is not writable")
    has_arrays = (out / folder.ARRAYS).exists() or any(out.glob(folder.STAGED))
    if (out / folder.MANIFEST).exists() and not has_arrays:
        raise FairstarsError(f"{out} has a {folder.MANIFEST} that is not a model's")


def _check_enough(corpus: Corpus, tally: Tally) -> None:
    if len(corpus) < MIN_REVIEWS:
        raise FairstarsError(
            f"training needs at least {MIN_REVIEWS} reviews with different texts, and there are "
            f"{len(corpus):,} ({tally}); use the starter model until you have more"
        )
    if (users := len(np.unique(corpus.users))) < FOLDS:
        raise FairstarsError(
            f"training checks itself on held-out users, so it needs at least {FOLDS}, and there "
            f"are {users}; if the user ids are placeholders, leave them out"
        )
    if np.ptp(corpus.stars) == 0:
        raise FairstarsError(f"every review has {corpus.stars[0]:g} stars: nothing can be learnt")


def _star_baseline(stars: np.ndarray) -> StarFigures:
    """Always the mean, or for accuracy the commonest star."""
    commonest = np.bincount(whole_stars(stars)).max() / len(stars)
    return StarFigures(len(stars), float(stars.var()), float(commonest), 0.0)


def _starter_figures(corpus: Corpus) -> StarFigures | None:
    try:
        starter = Model.load().weights
    except FairstarsError:  # it is being rebuilt in a new format
        return None
    scored = (score_batch(starter, batch, corpus.stars[rows]) for rows, batch in corpus.batches())
    probabilities = np.concatenate([shares for _, _, shares in scored])
    read = probabilities.any(axis=1)
    return star_figures(corpus.stars[read], probabilities[read]) if read.mean() > 0.95 else None


def _helpfulness_baseline(ratios: np.ndarray) -> HelpfulnessFigures:
    mean, helpful = ratios.mean(), (ratios > HELPFUL_RATIO).mean()
    return helpfulness_figures(ratios, np.full_like(ratios, mean), np.full_like(ratios, helpful))
