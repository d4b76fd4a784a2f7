"""Fit how far a site's star model gives way to the short-text model, and to emoji."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fairstars.model.short import TERMS, ShortTexts, fill_terms, room_for
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text
from offline.training.corpus import Corpus

# The blend of a site with no short review and no emoji, in the order of the terms and the moods.
_DEFAULT = np.array([-0.6, 0.8, 0, 0, 1.2, 0.7, 0.1, -0.4, -0.2, -0.9, -1.5])
# How far a site may be expected to differ from it. The first two are held tight, as the short texts
# that a site has seen, and knows well, flatter its own model.
_SPREAD = np.array([0.015, 0.015, 0.05, 0.05, *[0.15] * 7])


def fit_blend(
    corpus: Corpus, probabilities: np.ndarray, short: ShortTexts
) -> tuple[ShortTexts, np.ndarray]:
    """Return `short` with this site's blend, and the out-of-fold probabilities revised by it."""
    found = [_terms_of(short, batch, probabilities[rows]) for rows, batch in corpus.batches()]
    blended, terms = map(np.concatenate, zip(*found, strict=True))
    own = np.log(np.maximum(probabilities[blended], 1e-6))
    given = np.maximum(0, 1 - np.abs(corpus.stars[blended, None] - np.arange(1, 6)))

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(own + terms @ (_DEFAULT + _SPREAD * steps), axis=1)
        slope = np.tensordot(np.exp(logs) - given, terms, 2)
        return steps @ steps / 2 - (given * logs).sum(), steps + _SPREAD * slope

    blend = _DEFAULT + _SPREAD * minimize(loss, np.zeros(TERMS), jac=True, method="L-BFGS-B").x
    revised = probabilities.copy()
    revised[blended] = softmax(own + terms @ blend, axis=1)
    return short._replace(blend=blend.astype(np.float32)), revised


@kernel
def _terms_of(
    short: ShortTexts, batch: Batch, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which texts are blended, and for each of those an array of stars by terms."""
    blended, terms = np.empty(size(batch), np.bool_), np.empty((size(batch), 5, TERMS))
    buffers, count = buffers_for(batch), 0
    room = room_for(short, buffers)
    for i in range(size(batch)):
        scan = scan_text(batch, i, buffers)
        blended[i] = fill_terms(short, buffers, scan, room, probabilities[i])
        for star in range(5):
            for term in range(TERMS):
                terms[count, star, term] = room.terms[term, star]
        count += blended[i]
    return blended, terms[:count].copy()
