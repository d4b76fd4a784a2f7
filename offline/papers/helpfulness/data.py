"""The voted reviews, their features and their split, as every experiment shares them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from fairstars.events import Review
from offline.evaluation.sampling import Sample, author, sample_groups
from offline.evaluation.votes import vote_ratio
from offline.findings import require
from offline.metrics import HELPFUL_RATIO, MIN_VOTES
from offline.papers.duplicates import distinct, first_copies
from offline.papers.helpfulness.features import Counts, count, matrix
from offline.papers.splits import split
from offline.papers.tagging import has_text
from offline.tagger import Tagger

FEWEST_REVIEWS = 100
TREES = 150
# Variants are compared with each other, and a smaller forest keeps their number affordable.
VARIANT_TREES = 50
# Bounds the memory that the businesses' star totals take.
_MOST_BUSINESSES = 1_000_000


@dataclass(frozen=True)
class Data:
    """Arrays cover every sampled review. `rows`, `train` and `test` leave out the duplicates."""

    sample: Sample
    tagger: str
    counts: Counts
    features: np.ndarray
    stars: np.ndarray
    ratios: np.ndarray
    firsts: np.ndarray
    train: np.ndarray
    test: np.ndarray
    # Each business's star sum and count, over all its reviews, sampled or not.
    businesses: dict[str, tuple[float, int]]

    @property
    def reviews(self) -> list[Review]:
        return self.sample.reviews

    @property
    def seed(self) -> int:
        return self.sample.seed

    @property
    def rows(self) -> np.ndarray:
        return distinct(self.firsts)

    @property
    def helpful(self) -> np.ndarray:
        return self.ratios > HELPFUL_RATIO

    @cached_property
    def forest(self) -> RandomForestRegressor:
        """The paper's regression forest."""
        return self.fit_forest(self.features, self.train, TREES)

    @cached_property
    def usual(self) -> np.ndarray:
        """What a variant is compared with: the same small forest on the paper's features."""
        return self.variant(self.features)

    def variant(self, features: np.ndarray) -> np.ndarray:
        """A small forest's test predictions from other features."""
        return self.fit_forest(features, self.train, VARIANT_TREES).predict(features[self.test])

    def fit_forest(
        self, features: np.ndarray, rows: np.ndarray, trees: int
    ) -> RandomForestRegressor:
        forest = RandomForestRegressor(trees, random_state=self.seed)
        return forest.fit(features[rows], self.ratios[rows])


def gather(reviews: Iterable[Review], tagger: Callable[[], Tagger], limit: int, seed: int) -> Data:
    businesses: dict[str, tuple[float, int]] = {}
    sample = sample_groups(_voted(reviews, businesses), author, limit, seed)
    firsts = first_copies(sample.reviews)
    rows = distinct(firsts)
    require(
        len(rows),
        FEWEST_REVIEWS,
        f"distinct texts with {MIN_VOTES} or more votes (`helpful_votes` and `total_votes`)",
    )
    loaded = tagger()
    counts = count(sample.reviews, loaded)
    stars = np.array([review.stars for review in sample.reviews])
    ratios = np.array([vote_ratio(review) for review in sample.reviews])
    train, test = (rows[part] for part in split(len(rows), seed))
    features = matrix(counts, stars)
    return Data(
        sample, loaded.origin, counts, features, stars, ratios, firsts, train, test, businesses
    )


def _voted(reviews: Iterable[Review], businesses: dict[str, tuple[float, int]]) -> Iterator[Review]:
    for review in reviews:
        if len(businesses) < _MOST_BUSINESSES or review.business_id in businesses:
            total, reviewed = businesses.get(review.business_id, (0, 0))
            businesses[review.business_id] = total + review.stars, reviewed + 1
        if vote_ratio(review) is not None and has_text(review):
            yield review
