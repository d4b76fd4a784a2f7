"""An n-gram table: several linear models ("heads") that share one 16-byte row per n-gram.

A row is a 16-bit fingerprint, the n-gram's share of a text's length ("mass"), and a weight for
each head. An n-gram has one possible slot, and is unknown unless the fingerprint there is its own.
"""

from typing import NamedTuple

import numpy as np

from fairstars.model.vectors import WIDTH, prefetch_row, sum_rows
from fairstars.text.compiled import allocating_step, step

MASS, FIRST_HEAD = 2, 3
HEADS = WIDTH - FIRST_HEAD
# A text is read in three parts, as its opening and its close carry most of the verdict.
OPENING, CLOSE, MIDDLE = range(3)
PARTS = 3
EDGE_WORDS, EDGE_CHARACTERS = 16, 48
# Added to every text's mass, so that a word or two are not taken for a whole review.
BASE_MASS = 4.0


class Table(NamedTuple):
    rows: np.ndarray  # int8, a power of two by WIDTH
    scales: np.ndarray  # what one unit of each column is worth
    intercepts: np.ndarray  # for each column


class Matches(NamedTuple):
    """The distinct known n-grams of one text: part p has `slots[bounds[p]:bounds[p + 1]]`."""

    slots: np.ndarray
    bounds: np.ndarray
    seen: np.ndarray  # one bit a slot; all clear between texts
    sums: np.ndarray  # a row for each part


@allocating_step
def matches_for(grams: np.ndarray, slots: int) -> Matches:
    return Matches(
        np.empty(grams.size, np.uint32),
        np.zeros(PARTS + 1, np.int64),
        np.zeros(slots // 64, np.uint64),
        np.empty((PARTS, WIDTH), np.int32),
    )


@step
def slot_of(gram: np.uint64, slots: int) -> np.uint64:
    return gram >> np.uint64(40) & np.uint64(slots - 1)


@step
def fingerprint_of(gram: np.uint64) -> np.uint16:
    """Never 0, which marks an empty slot."""
    return max(np.uint16(gram >> np.uint64(24)), np.uint16(1))


@step
def is_known(rows: np.ndarray, gram: np.uint64) -> bool:
    slot = slot_of(gram, len(rows))
    return np.uint16(np.uint8(rows[slot, 0]) | np.uint8(rows[slot, 1]) << 8) == fingerprint_of(gram)


@step
def match(
    rows: np.ndarray, grams: np.ndarray, orders: int, by_character: bool, matches: Matches
) -> None:
    """Find the n-grams of the first `orders` columns, and one more if tokens are characters."""
    if by_character:
        _match(rows, grams, orders + 1, EDGE_CHARACTERS, matches)
    else:
        _match(rows, grams, orders, EDGE_WORDS, matches)


@step
def _match(rows: np.ndarray, grams: np.ndarray, orders: int, edge: int, matches: Matches) -> None:
    """A repeat counts in its first part only."""
    count = len(grams)
    opening = min(edge, count // 2)
    close = max(count - edge, opening)
    for token in range(count):
        for order in range(orders):
            prefetch_row(rows, slot_of(grams[np.uint64(token), np.uint64(order)], len(rows)))
    found = 0
    for part, (first, last) in enumerate(((0, opening), (close, count), (opening, close))):
        known = _append_known(rows, grams[first:last], orders, matches.slots, found)
        found = _drop_seen(matches.slots, found, known, matches.seen)
        matches.bounds[part + 1] = found
    for slot in matches.slots[:found]:
        matches.seen[slot >> np.uint32(6)] = 0


@step
def _append_known(
    rows: np.ndarray, grams: np.ndarray, orders: int, slots: np.ndarray, found: int
) -> int:
    # Whether an n-gram is known is too random to branch on, so unknown ones are overwritten.
    for token in range(len(grams)):
        for order in range(orders):
            gram = grams[np.uint64(token), np.uint64(order)]
            slots[np.uint64(found)] = slot_of(gram, len(rows))
            found += is_known(rows, gram)
    return found


@step
def _drop_seen(slots: np.ndarray, first: int, last: int, seen: np.ndarray) -> int:
    kept = first
    for i in range(first, last):
        slot = np.uint64(slots[np.uint64(i)])
        word, bit = slot >> np.uint64(6), np.uint64(1) << (slot & np.uint64(63))
        slots[np.uint64(kept)] = slot
        kept += seen[word] & bit == 0
        seen[word] |= bit
    return kept


@step
def sum_parts(rows: np.ndarray, slots: np.ndarray, bounds: np.ndarray, sums: np.ndarray) -> None:
    for part in range(PARTS):
        sum_rows(rows, slots[bounds[part] : bounds[part + 1]], sums[part])


@step
def mass_of(table: Table, sums: np.ndarray) -> float:
    mass = BASE_MASS
    for part in range(len(sums)):
        mass += sums[part, MASS] * table.scales[MASS]
    return mass


@step
def read_heads(table: Table, sums: np.ndarray, out: np.ndarray) -> float:
    """Write each head's output for the summed parts to `out`, and return their mass."""
    mass = mass_of(table, sums)
    shrink = 1 / np.sqrt(mass)
    for head in range(len(out)):
        column, total = FIRST_HEAD + head, 0
        for part in range(len(sums)):
            total += sums[part, column]
        out[head] = total * table.scales[column] * shrink + table.intercepts[column]
    return mass
