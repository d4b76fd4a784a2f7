"""Train the short-text model: a star model of titles, short sentences and written phrases."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fairstars.events import Review
from fairstars.model.short import NO_SHORT_TEXTS, ShortTexts
from fairstars.model.stars import STAR_ORDERS, StarModel
from offline.training.corpus import Corpus, gather
from offline.training.heads import Head, TableShape, fit_table
from offline.training.lexicon import fit_lexicon
from offline.training.networks import fit_network
from offline.training.stars import NETWORK, inputs_of
from offline.training.starter.phrases import phrases
from offline.training.starter.teacher import is_long, taught

TABLE = TableShape(STAR_ORDERS, 2**18, word_emphasis=4)
_MAX_WORDS = 12
# An unlabelled sentence has only its review's stars, which it may not share. Praise abounds.
_CRITICAL_WEIGHT, _POSITIVE_WEIGHT = 0.06, 0.03
_MAX_WEIGHT = 3.0
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s{3,}")

_Example = tuple[str, float, float]  # a text, its stars and its weight


def fit_short_texts(reviews: Sequence[Review], seed: int = 0) -> ShortTexts:
    written = [(text, stars, 1.0) for text, stars in phrases(random.Random(seed))]
    lexicon, _ = fit_lexicon(gather(reviews)[0], fit_lexicon(_pooled(written)[0], None)[0])
    labelled = [(text, stars, 1.0) for text, stars in taught(reviews, random.Random(seed))]
    corpus, weights = _pooled([*written, *labelled, *_pieces(reviews)])
    chance, stars = np.random.default_rng(seed), corpus.stars
    heads = [
        Head(stars - stars.mean(), weights / 2),
        Head(stars - stars.mean(), weights / 4, classes=stars > 3.25),
    ]
    table, inputs = fit_table(corpus, corpus.folds(seed), heads, TABLE, inputs_of, chance, list)
    drawn = chance.choice(len(corpus), len(corpus) // 2, p=weights / weights.sum())
    classes = np.floor(stars[drawn] - 1 + chance.random(len(drawn))).clip(0, 4)
    network = fit_network(inputs[drawn], classes, 5, NETWORK, chance)
    return ShortTexts(lexicon, StarModel(table, network), NO_SHORT_TEXTS.blend)


def _pieces(reviews: Iterable[Review]) -> Iterator[_Example]:
    for review in filter(is_long, reviews):
        if review.title:
            yield review.title, review.stars, 1.0
        weight = _POSITIVE_WEIGHT if review.stars > 3 else _CRITICAL_WEIGHT
        for sentence in _SENTENCE_END.split(review.text or ""):
            if len(sentence.split()) <= _MAX_WORDS:
                yield sentence, review.stars, weight


def _pooled(examples: Iterable[_Example]) -> tuple[Corpus, np.ndarray]:
    """Each distinct text with its mean stars, and its weight."""
    sums: defaultdict[str, float] = defaultdict(float)
    weights: defaultdict[str, float] = defaultdict(float)
    for text, stars, weight in examples:
        # Written phrases have neither capitals nor full stops, so those must say nothing.
        plain = text.lower().rstrip(". ")
        sums[plain] += weight * stars
        weights[plain] += weight
    corpus, _ = gather(Review("", "", sums[text] / weights[text], text=text) for text in sums)
    return corpus, np.minimum([weights[text.decode()] for text in corpus.texts], _MAX_WEIGHT)
