"""What each part of an evaluation works from."""

from dataclasses import dataclass
from functools import cached_property

from fairstars.events import Review, ScoredReview
from fairstars.model import Model
from fairstars.ratings import Rule
from offline.evaluation.residuals import Rated, rated


@dataclass(frozen=True)
class Scored:
    """Reviews and their scores, in the same seeded order."""

    model: Model
    rule: Rule
    seed: int
    reviews: list[Review]
    scores: list[ScoredReview]

    @cached_property
    def rated(self) -> list[Rated]:
        return rated(self.reviews, (score.predicted_stars for score in self.scores))
