"""Which texts an encoder reads. The others keep the fast tier's scores."""

import numpy as np

from fairstars.model.held_out import find
from fairstars.model.language import is_readable
from fairstars.text.batch import Batch, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text

# Many encoders have no token for an emoji, and would miss the point of a text that is mostly that.
_WORDS_PER_EMOJI = 5


@kernel
def suited_texts(lexicon: np.ndarray, trained_on: np.ndarray, batch: Batch) -> np.ndarray:
    """Those in the lexicon's languages whose key is not among `trained_on`.

    The encoder half remembers its training texts, so they keep their out-of-fold predictions.
    """
    suited, buffers = np.empty(size(batch), np.bool_), buffers_for(batch)
    for i in range(size(batch)):
        tokens, key, measures = scan_text(batch, i, buffers)
        suited[i] = (
            measures.words > _WORDS_PER_EMOJI * measures.emoji
            and is_readable(lexicon, buffers.text, buffers.tokens, tokens)
            and find(trained_on, key) < 0
        )
    return suited
