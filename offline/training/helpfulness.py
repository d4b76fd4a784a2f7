"""Train the helpfulness model."""

from collections.abc import Callable

import numpy as np

from fairstars.model.helpfulness import HELPFULNESS_ORDERS, INPUT_COUNT, HelpfulnessModel
from fairstars.model.scoring import helpfulness_from, helpfulness_inputs_of
from fairstars.model.table import Table
from fairstars.model.unread import CAUSES, NO_STAND_IN, StandIn, causes_of
from offline.metrics import HELPFUL_RATIO
from offline.training.corpus import FOLDS, Corpus
from offline.training.heads import Head, TableShape, fit_table
from offline.training.networks import NetworkShape, averaged, fit_network, side_by_side

TABLE = TableShape(HELPFULNESS_ORDERS, 2**18)
NETWORK = NetworkShape(units=16, penalty=30)


def fit_helpfulness(
    corpus: Corpus, lexicon: np.ndarray, seed: int, advance: Callable[[], object]
) -> tuple[HelpfulnessModel, np.ndarray, np.ndarray]:
    """Return the model, its mean inputs, and out-of-fold predictions for the voted reviews."""
    corpus = corpus[corpus.total_votes > 0]
    random, folds = np.random.default_rng(seed), corpus.folds(seed)
    table, inputs = fit_table(corpus, folds, _heads(corpus), TABLE, _inputs_of, random, advance)
    inputs, folds, ratios = inputs[corpus.voted], folds[corpus.voted], corpus.ratios[corpus.voted]
    networks, predictions = [], np.empty((2, len(ratios)))
    for fold in range(FOLDS):
        held = folds == fold
        ratio = fit_network(inputs[~held], ratios[~held], None, NETWORK, random)
        helpful = fit_network(inputs[~held], ratios[~held] > HELPFUL_RATIO, 2, NETWORK, random)
        networks.append(side_by_side([ratio, helpful]))
        predictions[:, held] = helpfulness_from(networks[-1], inputs[held])
        advance()
    stand_in = _stand_in(corpus[corpus.voted], inputs, lexicon)
    return HelpfulnessModel(table, averaged(networks), stand_in), inputs.mean(axis=0), predictions


def _stand_in(corpus: Corpus, inputs: np.ndarray, lexicon: np.ndarray) -> StandIn:
    """Regress each input on what can be told of a text without reading it."""
    causes = np.concatenate([causes_of(b, corpus.stars[rows]) for rows, b in corpus.batches()])
    largest = np.median(causes[:, -1:], axis=0)
    # A star that no review has gets the average review's inputs.
    mean, size = inputs.mean(axis=0), causes[:, -1].mean()
    causes[:, -1] -= size
    line = np.linalg.solve(causes.T @ causes + np.eye(CAUSES), causes.T @ (inputs - mean))
    line[:-1] += mean - size * line[-1]
    return StandIn(lexicon, np.ascontiguousarray(line, np.float32), largest.astype(np.float32))


def _heads(corpus: Corpus) -> list[Head]:
    """In the order of the model's first inputs."""
    ratios, votes, stars = corpus.ratios, corpus.total_votes, corpus.stars
    # A ratio of few votes is noisy, but still worth something.
    trust = votes / (votes + 20)
    centred, helpful = ratios - ratios.mean(), ratios > HELPFUL_RATIO
    return [
        Head(centred, trust),
        Head(helpful, 0.3 * trust, classes=helpful),
        Head(centred, trust * (stars <= 3)),
        Head(centred, trust * (stars > 3)),
        Head(np.log(votes) - np.log(votes).mean(), 0.3),
        Head(stars - stars.mean(), 0.5),
    ]


def _inputs_of(table: Table, corpus: Corpus) -> np.ndarray:
    inputs = np.empty((len(corpus), INPUT_COUNT), np.float32)
    for rows, batch in corpus.batches():
        inputs[rows] = helpfulness_inputs_of(table, NO_STAND_IN, batch, corpus.stars[rows])
    return inputs
