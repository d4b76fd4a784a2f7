"""A second opinion on short English texts, and on emoji in any text.

A site has too few short reviews to learn from. So every model carries the starter's short-text
model, which learnt from single sentences. The blend, which is the site's own, says how far to
trust it.
"""

from typing import NamedTuple

import numpy as np

from fairstars.model.language import is_readable
from fairstars.model.network import Network, forward
from fairstars.model.stars import STAR_INPUTS, StarModel, star_inputs
from fairstars.model.table import Matches, Table, matches_for
from fairstars.model.vectors import WIDTH
from fairstars.text.compiled import allocating_step, step
from fairstars.text.emoji import MOODS
from fairstars.text.ngrams import plain_unigram
from fairstars.text.scan import Buffers, Scan
from fairstars.text.tokens import hash_word

# Trust is whole up to the first of these many words, and gone at the second.
_FEW_WORDS, MANY_WORDS = 8, 40
# The terms that the blend adds to the log odds of each star. The first four scale with trust: the
# site's log odds, the short-text model's, a tilt towards five stars, and a bend towards both ends.
OWN, SHORT, TILT, BEND, FIRST_MOOD = range(5)
TERMS = FIRST_MOOD + MOODS
_MOOD_HASHES = np.array([hash_word(chr(1 + mood)) for mood in range(MOODS)], np.uint64)


class ShortTexts(NamedTuple):
    """A format 1 model has none: its `lexicon` is empty, and its `blend` is 0."""

    lexicon: np.ndarray  # of English
    stars: StarModel
    blend: np.ndarray  # a weight for each term


def _zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float32)


NO_SHORT_TEXTS = ShortTexts(
    np.zeros(0, np.int8),
    StarModel(
        Table(np.zeros((64, WIDTH), np.int8), _zeros(WIDTH), _zeros(WIDTH)),
        Network(_zeros(2, STAR_INPUTS), _zeros(STAR_INPUTS + 1, 1), _zeros(5, 2)),
    ),
    _zeros(TERMS),
)


class Room(NamedTuple):
    """Working space, used again for each text of a batch."""

    matches: Matches
    inputs: np.ndarray
    hidden: np.ndarray
    terms: np.ndarray  # by five stars


@allocating_step
def room_for(short: ShortTexts, buffers: Buffers) -> Room:
    return Room(
        matches_for(buffers.grams, len(short.stars.table.rows)),
        np.empty(STAR_INPUTS, np.float32),
        np.empty(short.stars.network.first.shape[1], np.float32),
        np.empty((TERMS, 5), np.float32),
    )


@step
def blend_short_text(
    short: ShortTexts, buffers: Buffers, scan: Scan, room: Room, probabilities: np.ndarray
) -> None:
    """Revise the star model's probabilities for the text that was last scanned."""
    if not fill_terms(short, buffers, scan, room, probabilities):
        return
    total = 0.0
    for star in range(5):
        change = 0.0
        for term in range(TERMS):
            change += short.blend[term] * room.terms[term, star]
        probabilities[star] = max(probabilities[star], 1e-6) * np.exp(min(max(change, -40), 40))
        total += probabilities[star]
    for star in range(5):
        probabilities[star] /= total


@step
def trust_in(short: ShortTexts, buffers: Buffers, scan: Scan) -> float:
    """From 0 to 1."""
    brevity = _brevity(scan)
    if brevity == 0 or len(short.lexicon) == 0:
        return 0.0
    return brevity * is_readable(short.lexicon, buffers.text, buffers.tokens, scan.tokens)


@step
def _brevity(scan: Scan) -> float:
    return min(max((MANY_WORDS - scan.measures.words) / (MANY_WORDS - _FEW_WORDS), 0.0), 1.0)


@step
def fill_terms(
    short: ShortTexts, buffers: Buffers, scan: Scan, room: Room, probabilities: np.ndarray
) -> bool:
    """Fill `room.terms`, or return False if all would be 0."""
    trust, terms, grams = trust_in(short, buffers, scan), room.terms, buffers.grams[: scan.tokens]
    if trust == 0 and scan.measures.emoji == 0:
        return False
    if trust > 0:
        star_inputs(short.stars.table, grams, scan.measures, room.matches, room.inputs)
        forward(short.stars.network, room.inputs, room.hidden, terms[SHORT])
    for star in range(5):
        terms[OWN, star] = trust * np.log(max(probabilities[star], 1e-6))
        terms[SHORT, star] = trust * terms[SHORT, star] if trust > 0 else 0
        terms[TILT, star], terms[BEND, star] = trust * (star - 2), trust * abs(star - 2)
    # In a long text, a smile may be about anything.
    emphasis = 0.2 + 0.8 * _brevity(scan)
    for mood in range(MOODS):
        count = 0
        for token in range(len(grams) if scan.measures.emoji else 0):
            count += grams[token, 0] == plain_unigram(_MOOD_HASHES[mood])
        for star in range(5):
            terms[FIRST_MOOD + mood, star] = emphasis * min(count, 3) ** 0.25 * (star - 2)
    return True
