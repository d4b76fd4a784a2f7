"""The encoder tier's arrays. Reading them needs none of its libraries."""

from typing import NamedTuple

import numpy as np


class EncoderWeights(NamedTuple):
    """A correction that training did not keep is all zeros."""

    graph: np.ndarray  # the bytes of an ONNX model
    tokenizer: np.ndarray  # the bytes of its tokenizer.json
    lexicon: np.ndarray  # the languages that it reads
    stars: np.ndarray  # for `corrected_stars`
    helpfulness: np.ndarray  # for `corrected_helpfulness`
