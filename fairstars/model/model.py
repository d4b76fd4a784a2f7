"""A loaded model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import asdict
from numpy.typing import ArrayLike

from fairstars.errors import FairstarsError
from fairstars.events import Features, Review, ScoredReview
from fairstars.formula import HEADLESS, nearest
from fairstars.model import folder
from fairstars.model.explanation import Explanation, helpfulness_factors, star_phrases
from fairstars.model.helpfulness import INPUT_COUNT
from fairstars.model.scoring import helpfulness_from, helpfulness_inputs_of, score_batch
from fairstars.model.weights import Weights
from fairstars.text.batch import Batch, encode, pack


class Model:
    """Predicts stars and helpfulness. It keeps no state, so threads may share one."""

    def __init__(self, manifest: folder.Manifest, weights: Weights) -> None:
        self.manifest = manifest
        self.weights = weights
        self.id = manifest.id
        self.prior = manifest.prior
        constants = asdict(manifest.constants) if manifest.constants else {}
        self.formula = HEADLESS._replace(site_mean=nearest(self.prior * 1000), **constants)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Read a model folder, or the starter model. Raises FairstarsError.

        The scoring kernel is compiled, or read from its cache, here and not at the first review.
        """
        model = cls(*folder.load(folder.STARTER if path is None else Path(path)))
        model.score([])
        return model

    def score(self, reviews: Sequence[Review]) -> list[ScoredReview]:
        """Score reviews, in order. A review's result does not depend on the others."""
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
        [scored] = self.score([review])
        batch, _ = self._texts_and_stars([review])
        readable = scored.predicted_stars is not None
        phrases = star_phrases(self.weights, review.text or "", batch) if readable else []
        [inputs] = self.helpfulness_inputs([review])
        return Explanation(scored, phrases, helpfulness_factors(self.weights, inputs, batch))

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
