"""Word counts under each preparation, and the split, as every experiment shares them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from fairstars.events import Review
from offline.evaluation.sampling import Sample, author, sample_groups
from offline.findings import require
from offline.metrics import whole_stars
from offline.papers.bias import preparations
from offline.papers.bias.preparations import ADJECTIVES, NEGATION, RAW, STEMS
from offline.papers.duplicates import distinct, first_copies
from offline.papers.splits import split
from offline.papers.tagging import has_text, tag_each
from offline.tagger import Tagger

FEWEST_REVIEWS = 100


@dataclass(frozen=True)
class Data:
    """The sample without its duplicates. Each matrix has a row for each of `reviews`."""

    sample: Sample
    tagger: str
    reviews: list[Review]
    stars: np.ndarray
    words: dict[str, sparse.csr_matrix]
    users: sparse.csr_matrix
    train: np.ndarray
    test: np.ndarray
    # Each learner's C, without and with the user id, once it has been chosen.
    chosen: dict[tuple[str, bool], float] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self.sample.seed

    @property
    def users_repeat(self) -> bool:
        return bool((self.users.getnnz(axis=0) > 1).any())

    def inputs(
        self, preparation: str, user_id: bool, train: np.ndarray, test: np.ndarray
    ) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Rows for training and test, with the words that two or more training reviews use."""
        words = self.words[preparation]
        columns = [words[:, words[train].getnnz(axis=0) > 1]]
        if user_id:
            columns.append(self.users[:, self.users[train].getnnz(axis=0) > 0])
        # An empty column, since scikit-learn refuses a matrix with none.
        both = sparse.hstack([*columns, sparse.csr_matrix((words.shape[0], 1))], format="csr")
        return both[train], both[test]


def gather(reviews: Iterable[Review], tagger: Callable[[], Tagger], limit: int, seed: int) -> Data:
    sample = sample_groups(filter(has_text, reviews), author, limit, seed)
    kept = [sample.reviews[row] for row in distinct(first_copies(sample.reviews))]
    require(len(kept), FEWEST_REVIEWS, "reviews with distinct texts")
    loaded = tagger()

    def tokens() -> Iterable[list[str]]:
        return (preparations.raw(review.text or "") for review in kept)

    words = {
        RAW: _counts(tokens()),
        STEMS: _counts(map(preparations.stems, tokens())),
        ADJECTIVES: _counts(map(preparations.adjectives, tag_each(kept, loaded))),
        NEGATION: _counts(map(preparations.negated, tokens())),
    }
    users = _counts([review.user_id] if review.user_id else [] for review in kept)
    stars = whole_stars([review.stars for review in kept])
    return Data(sample, loaded.origin, kept, stars, words, users, *split(len(kept), seed))


def _counts(documents: Iterable[Iterable[str]]) -> sparse.csr_matrix:
    return sparse.csr_matrix(DictVectorizer().fit_transform(map(Counter, documents)))
