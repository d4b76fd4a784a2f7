import random
from collections import Counter

from fairstars.events import Review
from offline.evaluation.sampling import author, sample_groups


def made(count, user):
    return [Review(f"r{i}", "b", 3, user(i)) for i in range(count)]


def test_users_are_kept_whole_whatever_the_order_of_the_file():
    reviews = made(5000, lambda i: f"u{i % 1000}")
    sample = sample_groups(reviews, author, 500, seed=0)
    assert set(Counter(review.user_id for review in sample.reviews).values()) == {5}
    assert sample.describe("reviews", "user").startswith("A sample of 500 from 5,000 reviews")
    random.Random(0).shuffle(reviews)
    assert sample_groups(reviews, author, 500, seed=0).reviews == sample.reviews
    assert sample_groups(reviews, author, 500, seed=1).reviews != sample.reviews


def test_a_few_huge_groups_share_the_sample():
    sample = sample_groups(made(5000, lambda i: f"u{i % 4}"), author, 200, seed=0)
    assert sorted(Counter(review.user_id for review in sample.reviews).values()) == [50] * 4


def test_only_twice_the_limit_is_ever_held():
    alive = most = 0

    class Watched(str):
        def __del__(self):
            nonlocal alive
            alive -= 1

    def stream():
        nonlocal alive, most
        for i in range(5000):
            alive += 1
            most = max(most, alive)
            yield Review(f"r{i}", "b", 3, text=Watched("text"))

    assert len(sample_groups(stream(), author, 100, seed=0).reviews) == 100
    assert most <= 202


def test_the_newest_version_of_a_review_is_kept():
    old, new = Review("r", "b", 1, created_at=1), Review("r", "b", 5, created_at=1, updated_at=2)
    for versions in [old, new], [new, old]:
        sample = sample_groups(versions, author, 10, seed=0)
        assert sample.reviews == [new]
        assert sample.complete
