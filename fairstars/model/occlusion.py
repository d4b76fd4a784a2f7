"""The kernels behind explanations: each token's pull, and the score with some tokens hidden."""

import numpy as np

from fairstars.model.short import FIRST_MOOD, OWN, SHORT, blend_short_text, room_for, trust_in
from fairstars.model.stars import STAR_INPUTS, expected_star, star_inputs, star_probabilities
from fairstars.model.table import FIRST_HEAD, Table, is_known, matches_for, slot_of
from fairstars.model.weights import Weights
from fairstars.text.batch import Batch
from fairstars.text.cleaning import clean
from fairstars.text.compiled import allocating_step, kernel, step
from fairstars.text.ngrams import ORDERS, SPANS, is_negated
from fairstars.text.roles import CONTRAST, roles_of
from fairstars.text.scan import buffers_for, scan_text
from fairstars.text.tokens import EMOJI, WORD, kind_of, start_of

_MIDDLE = 3.0
_HIDDEN = np.uint64(0)  # no likelier to be known than any other hash


@kernel
def read_tokens(
    weights: Weights, batch: Batch
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return four arrays, with an entry for each token of one text.

    They are its pull on the stars, whether a phrase may hold it, whether it is negated, and its
    range of raw bytes.
    """
    buffers = buffers_for(batch)
    scan = scan_text(batch, 0, buffers)
    text, tokens, grams = buffers.text, buffers.tokens, buffers.grams[: scan.tokens]
    origins = np.empty((len(text), 2), np.int32)
    clean(batch.data, text, origins, batch.format)
    pulls, spans = np.zeros(scan.tokens), np.empty((scan.tokens, 2), np.int64)
    is_word, negated = np.empty(scan.tokens, np.bool_), np.empty(scan.tokens, np.bool_)
    blend, trust = weights.short.blend, trust_in(weights.short, buffers, scan)
    orders = ORDERS + scan.measures.by_character
    _add_pulls(weights.stars.table, grams, orders, 1 + trust * blend[OWN], pulls)
    _add_pulls(weights.short.stars.table, grams, orders, trust * blend[SHORT], pulls)
    for i in range(scan.tokens):
        kind, start = kind_of(text, tokens, i), start_of(text, tokens, i)
        is_word[i] = kind in (WORD, EMOJI) and not roles_of(tokens.hashes[i]) & CONTRAST
        negated[i] = is_negated(tokens, grams, i)
        spans[i, 0], spans[i, 1] = origins[start, 0], origins[tokens.ends[i] - 1, 1]
        if kind == EMOJI:
            pulls[i] += 2 * blend[FIRST_MOOD + text[start] - 1]
    return pulls, is_word, negated, spans


@allocating_step
def _add_pulls(
    table: Table, grams: np.ndarray, orders: int, factor: float, pulls: np.ndarray
) -> None:
    """A token's pull is its share of its n-grams' weights in the first head, which gives stars."""
    seen = np.zeros(len(table.rows), np.bool_)
    for i in range(len(grams)):
        for order in range(orders):
            slot = slot_of(grams[i, order], len(table.rows))
            if is_known(table.rows, grams[i, order]) and not seen[slot]:
                seen[slot] = True
                weight = factor * table.rows[slot, FIRST_HEAD] * table.scales[FIRST_HEAD]
                for covered in range(max(0, i + 1 - SPANS[order]), i + 1):
                    pulls[covered] += weight / SPANS[order]


@kernel
def stars_without(weights: Weights, batch: Batch, runs: np.ndarray) -> np.ndarray:
    """The predicted stars of one text, with each range of tokens hidden in turn."""
    model, buffers = weights.stars, buffers_for(batch)
    scan = scan_text(batch, 0, buffers)
    grams = buffers.grams[: scan.tokens]
    whole, matches = grams.copy(), matches_for(grams, len(model.table.rows))
    inputs, outputs = np.empty(STAR_INPUTS, np.float32), np.empty(5, np.float32)
    hidden = np.empty(model.network.first.shape[1], np.float32)
    stars, room = np.empty(len(runs)), room_for(weights.short, buffers)
    for run in range(len(runs)):
        _hide(whole, runs[run, 0], runs[run, 1], grams)
        star_inputs(model.table, grams, scan.measures, matches, inputs)
        star_probabilities(model.network, inputs, hidden, outputs)
        blend_short_text(weights.short, buffers, scan, room, outputs)
        stars[run] = _MIDDLE
        for i in range(scan.tokens):
            kind = kind_of(buffers.text, buffers.tokens, i)
            if kind in (WORD, EMOJI) and grams[i, 0] != _HIDDEN:
                stars[run] = expected_star(outputs)
                break
    return stars


@step
def _hide(whole: np.ndarray, first: int, last: int, grams: np.ndarray) -> None:
    """Copy `whole` to `grams`, less each n-gram that touches the range, and its repeats."""
    for order in range(len(SPANS)):
        end = min(last + SPANS[order] - 1, len(whole)) if last > first else first
        for i in range(len(whole)):
            grams[i, order] = whole[i, order]
            for token in range(first, end):
                if whole[i, order] == whole[token, order]:
                    grams[i, order] = _HIDDEN
