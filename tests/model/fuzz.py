"""Feed the kernels random and broken text, with every index checked.

NUMBA_BOUNDSCHECK=1 python tests/model/fuzz.py [ROUNDS]
"""

import random
import sys

import msgspec
import numba
import numpy as np

from fairstars.events import Review, ScoredReview
from fairstars.model import Model
from fairstars.model.scoring import score_batch
from fairstars.text.batch import pack

PIECES = [
    *"<>&#;/x'.,!? \n\0_19aeérİ中😍\ud800\ufe0f\u2019",
    *["<br", "<a href=", "</b>", "&amp;", "&#x", "&#1114111;", "&#20013;", "&#99999999999;"],
    *[":", ":)", "<3", "=-", "☺", "가", "ก", "\x01", "\x1f", "dont "],
    *["&thetasym;", "&and;", "not ", "better", "er", "good ", "the ", "3.5"],
]


def fuzz(rounds: int) -> None:
    assert numba.config.BOUNDSCHECK, "set NUMBA_BOUNDSCHECK=1"
    model, chance = Model.load(), random.Random(0)
    # Buffers are sized by a batch's longest text, so each goes alone.
    texts = [piece * count for piece in PIECES for count in (1, 2, 3000)]
    texts += [first + second for first in PIECES for second in PIECES]
    texts += ["".join(chance.choices(PIECES, k=chance.randrange(60))) for _ in range(rounds)]
    for text in texts:
        explanation = model.explain(Review("r", "b", 3.0, text=text))
        msgspec.json.decode(msgspec.json.encode(explanation.scored), type=ScoredReview)
        assert explanation.scored.features.characters <= len(text), text
        assert all(0 <= p.start < p.end <= len(text) for p in explanation.phrases), text
        not_utf8 = chance.randbytes(chance.randrange(12))
        _, values, _ = score_batch(model.weights, pack([not_utf8]), np.array([3.0]))
        assert np.isfinite(values).all(), not_utf8


if __name__ == "__main__":
    fuzz(int(sys.argv[1]) if sys.argv[1:] else 5000)
