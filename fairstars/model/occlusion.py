"""The kernels behind explanations: each token's pull, and the score with some tokens hidden."""

import numpy as np

from fairstars.model.stars import (
    STAR_INPUTS,
    StarModel,
    expected_star,
    star_inputs,
    star_probabilities,
)
from fairstars.model.table import FIRST_HEAD, Table, hide, is_known, matches_for, slot_of
from fairstars.text.batch import Batch
from fairstars.text.cleaning import clean
from fairstars.text.compiled import kernel
from fairstars.text.ngrams import ORDERS, SPANS
from fairstars.text.scan import buffers_for, scan_text
from fairstars.text.tokens import WORD, kind_of, start_of


@kernel
def read_tokens(table: Table, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each token of one text: its pull on the stars, whether it is a word, and its raw bytes.

    The pull is the token's share of its n-grams' weights in the first head, a regression on stars.
    """
    buffers = buffers_for(batch)
    count = scan_text(batch, 0, buffers).tokens
    text, tokens = buffers.text, buffers.tokens
    origins = np.empty((len(text), 2), np.int32)
    clean(batch.data, text, origins)
    pulls, is_word = np.zeros(count), np.empty(count, np.bool_)
    spans = np.empty((count, 2), np.int64)
    seen = np.zeros(len(table.rows), np.bool_)
    for i in range(count):
        is_word[i] = kind_of(text, tokens, i) == WORD
        spans[i, 0] = origins[start_of(text, tokens, i), 0]
        spans[i, 1] = origins[tokens.ends[i] - 1, 1]
        for order in range(ORDERS):
            slot = slot_of(buffers.grams[i, order], len(table.rows))
            if is_known(table.rows, buffers.grams[i, order]) and not seen[slot]:
                seen[slot] = True
                for covered in range(max(0, i + 1 - SPANS[order]), i + 1):
                    pulls[covered] += table.rows[slot, FIRST_HEAD] / SPANS[order]
    return pulls, is_word, spans


@kernel
def stars_without(model: StarModel, batch: Batch, runs: np.ndarray) -> np.ndarray:
    """The predicted stars of one text, with each range of tokens hidden in turn.

    Every n-gram that touches the range is hidden, and so are its repeats elsewhere.
    """
    buffers = buffers_for(batch)
    count, _, measures = scan_text(batch, 0, buffers)
    grams = buffers.grams[:count]
    matches = matches_for(grams, len(model.table.rows))
    inputs, outputs = np.empty(STAR_INPUTS, np.float32), np.empty(5, np.float32)
    hidden = np.empty(model.network.first.shape[1], np.float32)
    stars = np.empty(len(runs))
    for run in range(len(runs)):
        first, last = runs[run, 0], runs[run, 1]
        for order in range(ORDERS if last > first else 0):
            for token in range(first, min(last + SPANS[order] - 1, count)):
                hide(model.table.rows, grams[token, order], matches)
        star_inputs(model.table, grams, measures, matches, inputs)
        matches.seen.fill(0)
        star_probabilities(model.network, inputs, hidden, outputs)
        stars[run] = expected_star(outputs)
    return stars
