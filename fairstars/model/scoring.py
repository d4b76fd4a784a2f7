"""The kernels that run the text pass and the models over a batch."""

import numpy as np

from fairstars.model.consensus import read_consensus, recall_consensus
from fairstars.model.held_out import find, recall
from fairstars.model.helpfulness import INPUT_COUNT, helpfulness_inputs, ratio_and_probability
from fairstars.model.language import is_readable
from fairstars.model.network import Network, forward
from fairstars.model.short import blend_short_text, room_for
from fairstars.model.stars import STAR_INPUTS, expected_star, star_inputs, star_probabilities
from fairstars.model.table import Table, matches_for
from fairstars.model.unread import StandIn
from fairstars.model.weights import Weights
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel, step
from fairstars.text.measures import ari, comparative_index
from fairstars.text.scan import buffers_for, scan_text


@kernel
def score_batch(
    weights: Weights, batch: Batch, stars: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three arrays, rounded for publishing.

    A column for each text of characters, words and sentences; a column for each of ARI,
    comparative index, helpfulness, helpful probability, predicted stars and consensus (both 0 if
    the text is unreadable); and a row for each of five star probabilities.
    """
    counts, values = np.empty((3, size(batch)), np.int64), np.zeros((6, size(batch)))
    probabilities = np.zeros((size(batch), 5))
    star_model, helpful_model = weights.stars, weights.helpfulness
    helpful_table, stand_in = helpful_model.table, helpful_model.stand_in
    buffers = buffers_for(batch)
    slots = max(len(star_model.table.rows), len(helpful_table.rows))
    matches = matches_for(buffers.grams, slots)
    units = max(star_model.network.first.shape[1], helpful_model.network.first.shape[1])
    hidden, outputs = np.empty(units, np.float32), np.empty(5, np.float32)
    star_in, helpful_in = np.empty(STAR_INPUTS, np.float32), np.empty(INPUT_COUNT, np.float32)
    room = room_for(weights.short, buffers)

    for i in range(size(batch)):
        tokens, key, measures = scan = scan_text(batch, i, buffers)
        grams = buffers.grams[:tokens]
        counts[0, i], counts[1, i] = measures.characters, measures.words
        counts[2, i] = measures.sentences
        values[0, i] = _rounded(ari(measures), 1e3)
        values[1, i] = _rounded(comparative_index(measures), 1e4)

        helpfulness_inputs(helpful_table, stand_in, buffers, scan, stars[i], matches, helpful_in)
        forward(helpful_model.network, helpful_in, hidden, outputs)
        ratio, probability = ratio_and_probability(outputs)
        values[2, i], values[3, i] = _rounded(ratio, 1e4), _rounded(probability, 1e4)

        if not is_readable(weights.lexicon, buffers.text, buffers.tokens, tokens):
            continue
        row = find(weights.held_out.keys, key)
        if row >= 0:
            recall(weights.held_out, row, outputs)
            consensus = recall_consensus(weights.consensus, row)
        else:
            star_inputs(star_model.table, grams, measures, matches, star_in)
            star_probabilities(star_model.network, star_in, hidden, outputs)
            consensus = read_consensus(weights.consensus, star_model.table, matches)
            blend_short_text(weights.short, buffers, scan, room, outputs)
        values[4, i], values[5, i] = _rounded(expected_star(outputs), 1e3), _rounded(consensus, 1e3)
        for star in range(5):
            probabilities[i, star] = _rounded(outputs[star], 1e4)
    return counts, values, probabilities


@step
def _rounded(value: float, steps: float) -> float:
    return np.rint(value * steps) / steps


@kernel
def helpfulness_inputs_of(
    table: Table, stand_in: StandIn, batch: Batch, stars: np.ndarray
) -> np.ndarray:
    """A row of the helpfulness network's inputs for each text."""
    inputs = np.empty((size(batch), INPUT_COUNT), np.float32)
    buffers = buffers_for(batch)
    matches = matches_for(buffers.grams, len(table.rows))
    for i in range(size(batch)):
        scan = scan_text(batch, i, buffers)
        helpfulness_inputs(table, stand_in, buffers, scan, stars[i], matches, inputs[i])
    return inputs


@kernel
def helpfulness_from(network: Network, inputs: np.ndarray) -> np.ndarray:
    """A row of vote ratios over a row of helpful probabilities, for rows of inputs."""
    predictions = np.empty((2, len(inputs)))
    hidden, outputs = np.empty(network.first.shape[1], np.float32), np.empty(2, np.float32)
    for i in range(len(inputs)):
        forward(network, inputs[i], hidden, outputs)
        predictions[0, i], predictions[1, i] = ratio_and_probability(outputs)
    return predictions
