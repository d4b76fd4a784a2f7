"""The default encoders, and which reviews each can read."""

import numpy as np

from fairstars.model.encoder.choosing import suited_texts
from offline.training.corpus import Corpus

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ENGLISH_SHARE = 0.95


def default_encoder(corpus: Corpus, english: np.ndarray) -> str:
    """`english` is a lexicon."""
    in_english, in_any = (suited(corpus, words).sum() for words in (english, np.ones_like(english)))
    return ENGLISH if in_english >= _ENGLISH_SHARE * in_any else MULTILINGUAL


def suited(corpus: Corpus, lexicon: np.ndarray) -> np.ndarray:
    none = np.zeros(0, np.uint64)
    return np.concatenate([suited_texts(lexicon, none, batch) for _, batch in corpus.batches()])
