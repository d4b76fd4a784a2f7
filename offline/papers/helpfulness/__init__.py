"""Jónsson and Platt, "Helpfulness in Amazon Reviews": its experiments and its open points."""

from collections.abc import Callable, Iterable

from fairstars.events import Review
from offline.findings import Study, run_each
from offline.metrics import HELPFUL_RATIO, MIN_VOTES
from offline.papers.helpfulness import career, comparatives, leak, models, one_star, trends, words
from offline.papers.helpfulness.data import gather
from offline.tagger import Tagger

EXPERIMENTS = (
    ("Models", models.compare),
    ("Importances", models.importances),
    ("Trends", trends.trends),
    ("Readability", trends.readability),
    ("Bag of words", words.bag_of_words),
    ("Duplicates", leak.leak),
    ("Comparatives", comparatives.normalisations),
    ("Careers", career.careers),
    ("One star", one_star.one_star),
)


def reproduce(
    reviews: Iterable[Review], tagger: Callable[[], Tagger], limit: int, seed: int
) -> Study:
    """Read and tag a sample. Raises NotEnoughData, before asking for the tagger."""
    data = gather(reviews, tagger, limit, seed)
    drawn = data.sample.describe(f"reviews with text and {MIN_VOTES} or more votes", "user")
    return Study(
        'Jónsson and Platt, "Helpfulness in Amazon Reviews", reproduced',
        f"{drawn}. After removing {len(data.reviews) - len(data.rows):,} duplicate texts, "
        f"{len(data.train):,} are for training and {len(data.test):,} for test, at random. The "
        f"ratio is helpful votes / all votes, and a review is helpful above {HELPFUL_RATIO}. "
        f'Comparatives are from {data.tagger}. Columns marked "Paper" are the authors\' figures, '
        "on their own Amazon book reviews.",
        run_each(EXPERIMENTS, data),
    )
