"""Tag many reviews, which is the slow step of both papers."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from fairstars.events import Review
from offline.tagger import Tagged, Tagger


def has_text(review: Review) -> bool:
    return review.text is not None and any(map(str.isalnum, review.text))


def tag_each(reviews: Sequence[Review], tagger: Tagger) -> Iterator[Tagged]:
    for review in tqdm(reviews, "Tagging", unit=" reviews", leave=False, disable=None):
        yield tagger.tag(review.text or "")
