"""What each part of an evaluation works from."""

from dataclasses import dataclass
from functools import cached_property

from fairstars.events import Review, ScoredReview
from fairstars.formula import Formula
from fairstars.model import Model
from fairstars.ratings import Rated, written_at


@dataclass(frozen=True)
class Scored:
    """Reviews and their scores, in the same seeded order."""

    model: Model
    formula: Formula
    seed: int
    reviews: list[Review]
    scores: list[ScoredReview]

    @cached_property
    def rated(self) -> list[Rated]:
        return list(map(Rated.of, self.scores, map(written_at, self.reviews)))
