"""A loaded encoder."""

import timeit

import numpy as np

from fairstars.events import ScoredReview
from fairstars.model.encoder.corrections import corrected_helpfulness, corrected_stars, is_sure
from fairstars.model.encoder.reading import MAX_TOKENS, Reader, Tokens
from fairstars.model.encoder.weights import EncoderWeights
from fairstars.model.language import LEXICON_SLOTS
from fairstars.model.weights import check_array

_STARS = np.arange(1, 6)


class Encoder:
    """Threads may share one. `seconds` is what the longest review takes on this machine."""

    def __init__(self, weights: EncoderWeights) -> None:
        """Raises ValueError if the parts do not fit together."""
        self._stars, self._helpfulness = weights.stars, weights.helpfulness
        self.lexicon = weights.lexicon
        check_array("encoder.lexicon", self.lexicon, "int8", LEXICON_SLOTS)
        try:
            self._tokens = Tokens(weights.tokenizer.tobytes())
            self._read = Reader(weights.graph.tobytes())
            longest = [self._tokens.vocabulary - 1] * MAX_TOKENS
            [width] = self._read(longest).shape
        except Exception as error:  # neither library has a narrower base class
            raise ValueError(f"its encoder does not run: {error}") from None
        check_array("encoder.stars", self._stars, "float32", width + 6, 5)
        check_array("encoder.helpfulness", self._helpfulness, "float32", 2, width + 1, 2)
        self._has_stars, self._has_helpfulness = self._stars.any(), self._helpfulness.any()
        self.seconds = min(timeit.repeat(lambda: self._read(longest), number=1, repeat=3))

    def correct(self, scored: ScoredReview, text: str) -> None:
        """Change the fast tier's scores of a text that it could read."""
        shares = np.array(scored.star_probabilities)
        changes_stars = self._has_stars and not is_sure(shares)
        if not (changes_stars or self._has_helpfulness):
            return
        features = self._read(self._tokens(text)).astype(np.float64)
        if changes_stars:
            shares = corrected_stars(self._stars, features, shares)
            scored.predicted_stars = round(float(shares @ _STARS), 3)
            scored.star_probabilities = shares.round(4).tolist()
        if self._has_helpfulness:
            fast = np.array([scored.helpfulness, scored.helpful_probability])
            both = corrected_helpfulness(self._helpfulness, features, np.array(scored.stars), fast)
            scored.helpfulness, scored.helpful_probability = both.round(4).tolist()
