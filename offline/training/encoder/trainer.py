"""What `train` asks of the encoder tier. Whatever can fail early, fails before any training."""

from importlib import import_module

import numpy as np

from fairstars.errors import FairstarsError, missing_extra
from fairstars.model.encoder.weights import EncoderWeights
from offline.training.corpus import FOLDS, Corpus
from offline.training.encoder.languages import ENGLISH, default_encoder, suited
from offline.training.encoder.options import EncoderOptions, EncoderReport


def check_extra() -> None:
    try:
        for package in "torch", "transformers", "onnx", "onnxscript", "onnxruntime":
            import_module(package)
    except ModuleNotFoundError as error:
        raise missing_extra("--encoder", error, "encoder") from None


class EncoderTrainer:
    def __init__(
        self, options: EncoderOptions, corpus: Corpus, lexicon: np.ndarray, english: np.ndarray
    ) -> None:
        """Fetch the encoder. The lexicons are the site's and English. Raises FairstarsError."""
        from offline.training.encoder.pretrained import load_pretrained

        name = options.model or default_encoder(corpus, english)
        self._corpus, self._minutes = corpus, options.minutes
        self._lexicon = english if name == ENGLISH else lexicon
        self._rows = suited(corpus, self._lexicon)
        if len(np.unique(corpus.users[self._rows])) < FOLDS:
            raise FairstarsError(f"the encoder {name!r} can read too few of these reviews")
        self._pretrained = load_pretrained(name, options.layers)

    def fit(
        self, stars: np.ndarray, votes: np.ndarray | None, seed: int
    ) -> tuple[EncoderWeights | None, EncoderReport]:
        """`stars` and `votes` are the fast tier's out-of-fold predictions."""
        from offline.training.encoder.fit import fit_encoder

        corpus, rows = self._corpus, self._rows
        for_each = np.full((len(corpus), 2), np.nan)
        if votes is not None:
            for_each[corpus.voted] = votes.T
        fast = stars[rows], for_each[rows]
        return fit_encoder(
            self._pretrained, self._lexicon, corpus[rows], *fast, self._minutes, seed
        )
