"""Distil NLTK's tagger into the weights that the text pass finds comparatives with.

python -m offline.training.comparatives FILE...
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from fairstars.events import Review
from fairstars.text.batch import Batch, encode, pack
from fairstars.text.comparatives import (
    CUES,
    SLOT_BITS,
    WEIGHTS_FILE,
    cue_slot,
    cues,
    is_candidate,
)
from fairstars.text.compiled import kernel
from fairstars.text.roles import roles_of
from fairstars.text.scan import buffers_for, scan_text
from fairstars.text.tokens import start_of
from offline.reading import read_reviews
from offline.tagger import COMPARATIVE_TAGS, PUBLISHED, Tagger, load_tagger

# Tagging is slow. A word that has had one tag this often is not asked about again.
_SETTLED = 300
# The tagger sees two words each way, and its own tags for the two before.
_BEFORE, _AFTER = 5, 2


def distil(reviews: Iterable[Review], tagger: Tagger) -> np.ndarray:
    """One int8 weight for each slot of a cue."""
    slots, labels = map(np.array, zip(*_examples(reviews, tagger), strict=True))
    starts = np.arange(0, slots.size + 1, CUES)
    features = csr_matrix((np.ones(slots.size), slots.ravel(), starts), (len(slots), 2**SLOT_BITS))
    fitted = LogisticRegression(C=3, fit_intercept=False, solver="liblinear", random_state=0)
    [weights] = fitted.fit(features, labels).coef_
    return np.rint(weights * 127 / np.abs(weights).max()).astype(np.int8)


def _examples(reviews: Iterable[Review], tagger: Tagger) -> Iterator[tuple[np.ndarray, bool]]:
    asked: Counter[tuple[str, bool]] = Counter()
    for review in tqdm(reviews, "Tagging", unit=" reviews", disable=None):
        cleaned, spans, slots = _candidates(pack(encode([review.text])))
        text = cleaned.tobytes()
        for (first, start, end, last), row in zip(spans.tolist(), slots, strict=True):
            word = text[start:end].decode()
            rarer, commoner = sorted((asked[word, False], asked[word, True]))
            if rarer == 0 and commoner >= _SETTLED:
                continue
            tags = tagger.tag(text[first:last].decode())
            label = any(token == word and tag in COMPARATIVE_TAGS for token, tag in tags)
            asked[word, label] += 1
            yield row, label


@kernel
def _candidates(batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One cleaned text, and for each candidate its span within its context's, and its slots."""
    buffers = buffers_for(batch)
    text, tokens, count = buffers.text, buffers.tokens, scan_text(batch, 0, buffers).tokens
    spans, slots = np.empty((count, 4), np.int64), np.empty((count, CUES), np.int32)
    found = 0
    for i in range(count):
        if is_candidate(text, tokens, i, roles_of(tokens.hashes[i])):
            spans[found, 0] = start_of(text, tokens, max(i - _BEFORE, 0))
            spans[found, 1], spans[found, 2] = start_of(text, tokens, i), tokens.ends[i]
            spans[found, 3] = tokens.ends[min(i + _AFTER, count - 1)]
            for cue, value in enumerate(cues(text, tokens, count, i)):
                slots[found, cue] = cue_slot(cue, value)
            found += 1
    return text, spans[:found], slots[:found].copy()


if __name__ == "__main__":
    teacher = load_tagger()
    if teacher.origin != PUBLISHED:
        sys.exit("This needs NLTK's published weights, which define a comparative.")
    np.save(WEIGHTS_FILE, distil(read_reviews(sys.argv[1:]), teacher))
