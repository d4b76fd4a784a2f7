"""Have a pretrained model give stars to short sentences, which have only their review's."""

import random
import re
from collections.abc import Iterable

import numpy as np
from tqdm import tqdm

from fairstars.events import Review
from fairstars.model.short import MANY_WORDS

TEACHER = "nlptown/bert-base-multilingual-uncased-sentiment"
_SENTENCES = 30_000
# The share of reviews to draw from, by stars: complaints are scarce.
_SHARES = (1, 1, 0.6, 0.25, 0.2)
_BATCH = 128


def taught(reviews: Iterable[Review], chance: random.Random) -> list[tuple[str, float]]:
    """Sentences, with stars that are three parts the teacher's and one part their review's."""
    given: dict[str, Review] = {}
    for review in reviews:
        # The hotel reviews, which are those without votes, are long and much alike.
        share = _SHARES[int(review.stars) - 1] * (0.4 if review.total_votes is None else 1)
        if chance.random() < share:
            for sentence in re.split(r"(?<=[.!?])\s+", review.text or ""):
                if 2 <= len(sentence.split()) <= 9 and len(sentence) < 60:
                    given[sentence] = review
    sentences = list(given)
    chance.shuffle(sentences)
    sentences = sorted(sentences[:_SENTENCES], key=len)  # so that batches need little padding
    sentences = [sentence for sentence in sentences if is_long(given[sentence])]
    pairs = zip(sentences, expected_stars(sentences), strict=True)
    return [(sentence, 0.75 * stars + 0.25 * given[sentence].stars) for sentence, stars in pairs]


def is_long(review: Review) -> bool:
    """The short-text model must not learn the stars of a review whose held-out stars it revises."""
    return len((review.text or "").split()) >= MANY_WORDS


def expected_stars(sentences: list[str]) -> list[float]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModelForSequenceClassification.from_pretrained(TEACHER, dtype=torch.bfloat16)
    stars: list[float] = []
    with torch.inference_mode():
        for first in tqdm(range(0, len(sentences), _BATCH), "Labelling", disable=None):
            batch = tokenizer(sentences[first : first + _BATCH], padding=True, return_tensors="pt")
            stars += (model(**batch).logits.float().softmax(-1).numpy() @ np.arange(1, 6)).tolist()
    return stars
