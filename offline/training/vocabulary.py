"""Choose which n-gram owns each slot of a table, and list the slots of each review."""

from typing import NamedTuple

import numpy as np

from fairstars.model.table import PARTS, fingerprint_of, match, matches_for, slot_of
from fairstars.model.vectors import WIDTH
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text
from offline.training.corpus import Corpus

# Counters for each slot. Each keeps the majority n-gram of those that reach it (Boyer and Moore).
_CANDIDATES = 32


class Bags(NamedTuple):
    """Review i has the n-grams `slots[offsets[i]:offsets[i + 1]]`."""

    slots: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray


def choose_ngrams(corpus: Corpus, orders: int, most_slots: int) -> np.ndarray:
    """Table rows with only their fingerprints set: each slot's most frequent n-gram."""
    letters = sum(map(len, corpus.texts))
    slots = min(most_slots, max(4096, 1 << (letters // 8).bit_length()))
    counters = np.zeros((slots * _CANDIDATES, 2), np.uint16)
    for _, batch in corpus.batches():
        _count(batch, orders, counters)
    candidates = counters.reshape(_CANDIDATES, slots, 2)
    best = candidates[:, :, 1].argmax(axis=0)
    fingerprints, counts = candidates[best, np.arange(slots)].T
    rows = np.zeros((slots, WIDTH), np.int8)
    rows.view("<u2")[:, 0] = np.where(counts >= 2, fingerprints, 0)
    return rows


def bags_of(corpus: Corpus, rows: np.ndarray, orders: int) -> Bags:
    offsets = np.zeros(len(corpus) + 1, np.int64)
    slots = np.empty(0, np.uint32)
    for chosen, batch in corpus.batches():
        found, ends = _find_slots(batch, rows, orders)
        first = len(slots)
        offsets[1:][chosen] = first + ends
        slots.resize(first + len(found), refcheck=False)  # in place: a copy would double the peak
        slots[first:] = found
    return Bags(slots, offsets, corpus.keys)


@kernel
def _count(batch: Batch, orders: int, counters: np.ndarray) -> None:
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        tokens, _, measures = scan_text(batch, i, buffers)
        for token in range(tokens):
            for order in range(orders + measures.by_character):
                gram = buffers.grams[token, order]
                cell, own = slot_of(gram, len(counters)), fingerprint_of(gram)
                count = np.int64(counters[cell, 1])
                holder = own if count == 0 else counters[cell, 0]
                counters[cell, 0] = holder
                counters[cell, 1] = min(count + 2 * (holder == own) - 1, 0xFFFF)


@kernel
def _find_slots(batch: Batch, rows: np.ndarray, orders: int) -> tuple[np.ndarray, np.ndarray]:
    slots = np.empty((orders + 1) * len(batch.data), np.uint32)
    ends = np.empty(size(batch), np.int64)
    buffers = buffers_for(batch)
    matches = matches_for(buffers.grams, len(rows))
    end = 0
    for i in range(size(batch)):
        tokens, _, measures = scan_text(batch, i, buffers)
        match(rows, buffers.grams[:tokens], orders, measures.by_character, matches)
        for slot in matches.slots[: matches.bounds[PARTS]]:
            slots[end] = slot
            end += 1
        ends[i] = end
    return slots[:end], ends
