"""Leave out the texts that a model was trained on: it looks those up, and skips its star model."""

from collections.abc import Sequence

import numpy as np

from fairstars.events import Review
from fairstars.model import Model
from fairstars.model.held_out import find
from fairstars.text.batch import Batch, encode, pack, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text


def unseen(reviews: Sequence[Review], model: Model) -> list[Review]:
    texts = pack(encode([review.text for review in reviews]), model.manifest.format)
    rows = _held_out_rows(model.weights.held_out.keys, texts)
    return [review for review, row in zip(reviews, rows.tolist(), strict=True) if row < 0]


@kernel
def _held_out_rows(keys: np.ndarray, batch: Batch) -> np.ndarray:
    rows, buffers = np.empty(size(batch), np.int64), buffers_for(batch)
    for i in range(size(batch)):
        rows[i] = find(keys, scan_text(batch, i, buffers).key)
    return rows
