"""A loaded model."""

import sys
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec.structs import asdict
from numpy.typing import ArrayLike

from fairstars.errors import FairstarsError, missing_extra
from fairstars.events import Features, Review, ScoredReview
from fairstars.formula import HEADLESS, nearest
from fairstars.model import folder
from fairstars.model.encoder.choosing import suited_texts
from fairstars.model.encoder.explaining import explained_again
from fairstars.model.encoder.weights import EncoderWeights
from fairstars.model.explanation import Explanation, helpfulness_factors, star_phrases
from fairstars.model.helpfulness import INPUT_COUNT
from fairstars.model.scoring import helpfulness_from, helpfulness_inputs_of, score_batch
from fairstars.model.weights import Weights
from fairstars.text.batch import Batch, encode, pack

if TYPE_CHECKING:
    from fairstars.model.encoder.encoder import Encoder


class Model:
    """Predicts stars and helpfulness. It keeps no state, so threads may share one."""

    def __init__(
        self, manifest: folder.Manifest, weights: Weights, encoder: "Encoder | None" = None
    ) -> None:
        self.manifest = manifest
        self.weights = weights
        self.encoder = encoder
        self.id = manifest.id
        self.prior = manifest.prior
        constants = asdict(manifest.constants) if manifest.constants else {}
        self.formula = HEADLESS._replace(site_mean=nearest(self.prior * 1000), **constants)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Read a model folder, or the starter model. Raises FairstarsError.

        The scoring kernel is compiled, or read from its cache, here and not at the first review.
        """
        path = folder.STARTER if path is None else Path(path)
        manifest, weights, encoder = folder.load(path)
        model = cls(manifest, weights, _start_encoder(path, encoder) if encoder else None)
        model.score([])
        return model

    def reviews_within(self, seconds: float) -> int:
        """How many reviews an encoder scores in this time, at its slowest. Without one, any."""
        return max(1, int(seconds / self.encoder.seconds)) if self.encoder else sys.maxsize

    def score(self, reviews: Sequence[Review]) -> list[ScoredReview]:
        """Score reviews, in order. A review's result does not depend on the others."""
        scores = self._score_fast(reviews)
        if self.encoder:
            texts, _ = self._texts_and_stars(reviews)
            suited = suited_texts(self.encoder.lexicon, self.weights.held_out.keys, texts)
            for review, scored in compress(zip(reviews, scores, strict=True), suited):
                if review.text and scored.predicted_stars:
                    self.encoder.correct(scored, review.text)
        return scores

    def _score_fast(self, reviews: Sequence[Review]) -> list[ScoredReview]:
        counts, values, shares = score_batch(self.weights, *self._texts_and_stars(reviews))
        ari, comparatives, helpfulness, helpful, predicted, consensus = values.tolist()
        features = map(Features, *counts.tolist(), ari, comparatives)
        columns = predicted, shares.tolist(), helpfulness, helpful, features, consensus
        model = self.id
        return [
            ScoredReview(
                review.review_id,
                review.business_id,
                review.user_id,
                review.stars,
                stars or None,
                probabilities if stars else None,
                ratio,
                probability,
                measures,
                model,
                others or 0.0,  # never -0.0
            )
            for review, stars, probabilities, ratio, probability, measures, others in zip(
                reviews, *columns, strict=True
            )
        ]

    def explain(self, review: Review) -> Explanation:
        """Say which words moved the predicted stars, and what moved helpfulness."""
        [scored] = self._score_fast([review])
        batch, _ = self._texts_and_stars([review])
        readable = scored.predicted_stars is not None
        phrases = star_phrases(self.weights, review.text or "", batch) if readable else []
        [inputs] = self.helpfulness_inputs([review])
        fast = Explanation(scored, phrases, helpfulness_factors(self.weights, inputs, batch))
        if self.encoder and self.score([review]) != [scored]:
            return explained_again(fast, review, self.score)
        return fast

    def helpfulness_inputs(self, reviews: Sequence[Review]) -> np.ndarray:
        """A row for each review, with the columns named in HELPFULNESS_INPUTS."""
        model = self.weights.helpfulness
        return helpfulness_inputs_of(model.table, model.stand_in, *self._texts_and_stars(reviews))

    def predict_helpfulness(self, inputs: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The vote ratios and helpful probabilities for rows of `helpfulness_inputs`."""
        rows = np.array(inputs, np.float32, order="C")
        if rows.ndim != 2 or rows.shape[1] != INPUT_COUNT:
            raise FairstarsError(f"expected rows of {INPUT_COUNT} inputs, not shape {rows.shape}")
        ratios, probabilities = helpfulness_from(self.weights.helpfulness.network, rows)
        return ratios, probabilities

    def _texts_and_stars(self, reviews: Sequence[Review]) -> tuple[Batch, np.ndarray]:
        batch = pack(encode([review.text for review in reviews]), self.manifest.format)
        return batch, np.array([review.stars for review in reviews], np.float64)


def _start_encoder(path: Path, weights: EncoderWeights) -> "Encoder":
    try:
        from fairstars.model.encoder.encoder import Encoder
    except ModuleNotFoundError as error:
        raise missing_extra(f"the model in {path}", error, "encoder-runtime") from None
    try:
        return Encoder(weights)
    except ValueError as error:
        raise FairstarsError(f"the model in {path} is damaged: {error}") from None
