"""A few more reviews must not move the scores of the rest."""

import random

import numpy as np

from fairstars.events import Review
from fairstars.model import Model
from offline.training.lots import deal
from offline.training.train import train_model

VERDICTS = ["awful", "poor", "okay", "good", "superb"]
FOODS = ["nuggets", "salad", "oysters"]


def site(count):
    """Words tell the stars and the business, but only in part."""
    draw, reviews = random.Random(0), []
    for n in range(count):
        business = draw.randrange(400)
        stars = min(max(round(draw.gauss(2.3 + 0.7 * (business % 3), 1)), 1), 5)
        verdict = VERDICTS[min(max(stars - 1 + draw.choice((-1, 0, 1)), 0), 4)]
        sides = " and ".join(f"dish{draw.randrange(300)}" for _ in range(3))
        text = f"The {FOODS[business % 3]} was {verdict}, and we had it with {sides}."
        reviews.append(Review(f"r{n}", f"b{business}", stars, f"u{draw.randrange(1000)}", text))
    return reviews


def test_more_reviews_move_scores_far_less_than_another_seed(tmp_path):
    reviews = site(3030)

    def scores(learnt, seed=0):
        train_model(learnt, tmp_path, seed=seed)
        scored = Model.load(tmp_path).score(reviews[:3000])
        return np.array([(one.predicted_stars, one.consensus) for one in scored])

    first = scores(reviews[:3000])
    grown, reseeded = (abs(first - s).mean(0) for s in (scores(reviews), scores(reviews[:3000], 1)))
    assert (grown < reseeded / 2).all(), (grown, reseeded)


def test_a_group_keeps_its_fold_and_a_few_groups_still_fill_every_fold():
    groups = np.arange(1020)
    assert np.array_equal(deal(groups, 5, 0)[:1000], deal(groups[:1000], 5, 0))
    assert sorted(deal(groups[:5], 5, 0)) == [0, 1, 2, 3, 4]
