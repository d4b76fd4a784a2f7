"""Train the star model."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from fairstars.model.network import forward_all
from fairstars.model.stars import STAR_INPUTS, STAR_ORDERS, StarModel, star_inputs
from fairstars.model.table import Table, matches_for
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text
from offline.training.corpus import FOLDS, Corpus
from offline.training.heads import Head, TableShape, fit_table
from offline.training.lots import lots
from offline.training.networks import NetworkShape, averaged, fit_network

TABLE = TableShape(STAR_ORDERS, 2**19)
NETWORK = NetworkShape(units=16, penalty=10)


def fit_stars(
    corpus: Corpus, seed: int, advance: Callable[[], object]
) -> tuple[StarModel, np.ndarray]:
    """Return the model, and five out-of-fold probabilities for each review."""
    random, folds = np.random.default_rng(seed), corpus.folds(seed)
    table, inputs = fit_table(corpus, folds, _heads(corpus), TABLE, inputs_of, random, advance)
    # A half star goes to either neighbour at random, which keeps the expected star unbiased.
    classes = np.floor(corpus.stars - 1 + lots(corpus.keys, seed + 1)).clip(0, 4)
    networks, probabilities = [], np.empty((len(corpus), 5))
    for fold in range(FOLDS):
        held = folds == fold
        networks.append(fit_network(inputs[~held], classes[~held], 5, NETWORK, random))
        probabilities[held] = softmax(forward_all(networks[-1], inputs[held]), axis=1)
        advance()
    return StarModel(table, averaged(networks)), probabilities


def _heads(corpus: Corpus) -> list[Head]:
    """Different views of the stars, whose errors partly cancel. Explanations use the first."""
    stars = corpus.stars
    above = [stars > threshold for threshold in (1.25, 2.25, 3.25, 4.25)]
    exactly = [abs(stars - star) < 0.75 for star in (2, 3, 4)]
    return [
        Head(stars - stars.mean(), 0.5),
        *(Head(side, 0.03, classes=side) for side in above),
        *(Head(side, 0.3, hinged=True, classes=side) for side in above + exactly),
        Head(above[-1], 0.7, hinged=True),
    ]


def inputs_of(table: Table, corpus: Corpus) -> np.ndarray:
    inputs = np.empty((len(corpus), STAR_INPUTS), np.float32)
    for rows, batch in corpus.batches():
        _fill_inputs(table, batch, inputs[rows])
    return inputs


@kernel
def _fill_inputs(table: Table, batch: Batch, inputs: np.ndarray) -> None:
    buffers = buffers_for(batch)
    matches = matches_for(buffers.grams, len(table.rows))
    for i in range(size(batch)):
        tokens, _, measures = scan_text(batch, i, buffers)
        star_inputs(table, buffers.grams[:tokens], measures, matches, inputs[i])
