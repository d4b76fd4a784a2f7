"""Yan, Ji and Li, "Rating the Raters": stars from text, and users' bias from the residuals."""

from collections.abc import Callable, Iterable

from fairstars.events import Review
from offline.findings import Study, run_each
from offline.papers.bias import comparison, curves, residuals
from offline.papers.bias.data import gather
from offline.tagger import Tagger

EXPERIMENTS = (
    ("Perceptron", comparison.perceptron),
    ("Softmax", comparison.softmax),
    ("Linear SVM", comparison.linear_svm),
    ("Learning curves", curves.learning_curves),
    ("Bias", residuals.bias),
)


def reproduce(
    reviews: Iterable[Review], tagger: Callable[[], Tagger], limit: int, seed: int
) -> Study:
    """Read and prepare a sample. Raises NotEnoughData, before asking for the tagger."""
    data = gather(reviews, tagger, limit, seed)
    return Study(
        'Yan, Ji and Li, "Rating the Raters", reproduced',
        f"{data.sample.describe('reviews with text', 'user')}. After removing "
        f"{len(data.sample.reviews) - len(data.reviews):,} duplicate texts, {len(data.train):,} "
        f"are for training and {len(data.test):,} for test, at random. Inputs are word counts. "
        f'Adjectives and adverbs are from {data.tagger}. Columns marked "Paper" are the '
        "authors' figures, on 1.57 million Yelp reviews.",
        run_each(EXPERIMENTS, data),
    )
