"""Which texts a model was trained on."""

from collections.abc import Sequence

import numpy as np

from fairstars.events import Review
from fairstars.model import Model
from fairstars.text.batch import Batch, encode, pack, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text


def trained_on(reviews: Sequence[Review], model: Model) -> np.ndarray:
    texts = pack(encode([review.text for review in reviews]), model.manifest.format)
    return np.isin(_keys(texts), model.weights.held_out.keys)


@kernel
def _keys(batch: Batch) -> np.ndarray:
    keys, buffers = np.empty(size(batch), np.uint64), buffers_for(batch)
    for i in range(size(batch)):
        keys[i] = scan_text(batch, i, buffers).key
    return keys
