import asyncio
import random

import pytest
from redis.crc import key_slot

from fairstars import AsyncClient, Deletion, FairstarsError, UserBias
from fairstars.ratings import recompute
from fairstars.store.database import Database
from fairstars.store.keys import BUCKETS, SLOTS_A_BUCKET, Keys, row_key
from fairstars.store.queries import Queries
from fairstars.store.writing.writer import Writer
from fairstars.versions import version
from tests.rigs.store import SETTINGS, assert_leaders, changes, scored, write

# The user `harsh` has a bias of -6.5 / (3 + 10), and `kind` has reviewed too little to have one.
CAFE = [
    scored("r1", "cafe", 2, "harsh", 4.0, helpfulness=0.9),
    scored("r2", "inn", 1, "harsh", 3.0, month=601),
    scored("r3", "cafe", 5, "kind", 4.4, helpfulness=0.2),
    scored("r4", "cafe", 3.5, None, 1.0, helpfulness=0.6),
    scored("r5", "bar", 2, "harsh", 4.5, month=599),
]


def test_each_bucket_is_in_its_own_slot():
    slots = [key_slot(Keys("p").summary(bucket).encode()) for bucket in BUCKETS]
    assert slots == list(range(0, 16384, SLOTS_A_BUCKET))


def test_the_public_hashes_hold_plain_decimals(writer):
    assert write(writer, CAFE).biases == [-500, -500, 0, 0, -500]
    keys, redis = writer.keys, writer.database.redis
    ranking = recompute([review.rated for review in CAFE], SETTINGS.formula)[0]["cafe"].ranking
    assert list(redis.hgetall(keys.public("business", "cafe")).items()) == [
        (b"count", b"3"),
        (b"raw", b"3.500"),
        (b"adjusted", b"3.667"),
        (b"ranking", b"%.3f" % ranking),
    ]
    assert redis.hgetall(keys.public("user", "harsh")) == {b"count": b"3", b"bias": b"-0.500"}


def test_the_last_delete_leaves_no_trace_of_the_user_or_business(writer):
    reviews = [scored(f"r{n}", f"shop-{n % 2}", 2, f"person-{n % 3}", 4.0) for n in range(1200)]
    write(writer, reviews)
    write(writer, [Deletion(review.review_id) for review in reviews])
    owners = [row_key("user", f"person-{n}") for n in range(3)]
    owners += [row_key("business", f"shop-{n}") for n in range(2)]
    redis = writer.database.redis
    for key in redis.scan_iter(f"{writer.keys.prefix}:*", 1000):
        read = {
            b"hash": lambda key: [part for pair in redis.hgetall(key).items() for part in pair],
            b"zset": lambda key: redis.zrange(key, 0, -1),
            b"string": lambda key: [redis.get(key)],
        }
        held = b" ".join([key, *read[redis.type(key)](key)])
        for trace in (b"person-", b"shop-", *owners, *(owner.hex().encode() for owner in owners)):
            assert trace not in held


def test_a_business_and_a_user_can_be_looked_into(writer, client):
    write(writer, CAFE)
    assert client.star_counts("cafe") == [0, 1, 0, 1, 1]
    assert [review.review_id for review in client.most_helpful("cafe")] == ["r1", "r4", "r3"]
    assert client.most_helpful("cafe", limit=1, offset=1)[0].user_id is None
    history = [(r.business_id, r.predicted_stars) for r in client.user_reviews("harsh")]
    assert history == [("inn", 3), ("cafe", 4), ("bar", 4.5)]
    overview = client.overview()
    assert (overview.reviews, overview.businesses, overview.users) == (5, 3, 2)
    assert overview.bias_histogram == [(-0.5, 1), (0.0, 1)]


@pytest.mark.parametrize("surge", [20, 100], ids=["in one row", "with an overflow"])
def test_why_adds_up_and_names_no_user_unless_asked(writer, client, surge):
    reviews = [
        *CAFE,
        *(scored(f"old{n}", "cafe", 3, month=560 + n) for n in range(2)),
        *(scored(f"again{n}", "cafe", 1, "kind", month=590 + n) for n in range(2)),
        *(scored(f"later{n}", "cafe", 5, month=601 + n) for n in range(3)),
        *(scored(f"attack{n}", "cafe", 1, f"new{n}", month=610) for n in range(surge)),
    ]
    write(writer, reviews)
    why = client.why("cafe")
    assert why.rating == client.rating("cafe")
    assert [step.cause for step in why.steps] == ["repeats", "bias", "age", "surges"]
    votes = 3 + 2 + 3 + surge
    assert why.steps[0].result == pytest.approx((10.5 + 6 + 15 + surge) / votes, abs=0.001)
    assert why.steps[1].effect == pytest.approx(0.5 / votes, abs=0.001)
    assert why.steps[2].effect < 0 < 1 < why.steps[3].effect
    total = why.rating.raw + sum(step.effect for step in why.steps)
    assert total == pytest.approx(why.rating.adjusted, abs=1e-9)
    counts = why.repeat_reviews, why.harsh_reviewers, why.generous_reviewers, why.held_months
    assert (counts, why.reviewers) == ((2, 1, 0, 1), [])

    named = client.why("cafe", limit=5)
    assert [(row.user_id, row.bias) for row in named.reviewers] == [("harsh", -0.5)]
    explained = named.rating.raw + named.reviewers[0].effect + named.others
    assert explained == pytest.approx(named.rating.adjusted, abs=1e-5)

    *usual, last = client.months("cafe")
    assert (last.month, last.votes, last.mean, last.held) == ("2020-11", surge, 1, True)
    assert last.weight < 3
    assert [month.held for month in usual] == [False] * 6


def test_unknown_ids_give_nothing(client):
    assert (client.rating("x"), client.user("x"), client.why("x")) == (None, None, None)
    assert client.top() == client.most_helpful("x") == client.months("x") == []
    assert client.ratings([]) == {}
    with pytest.raises(FairstarsError, match="at most 1000"):
        client.top(limit=10, offset=995)


def test_the_asyncio_client_answers_the_same(writer, anywhere, client):
    write(writer, CAFE)

    async def ask():
        async with AsyncClient(anywhere) as other:
            return await asyncio.gather(other.rating("inn"), other.harshest(), other.months("inn"))

    expected = [client.rating("inn"), [UserBias("harsh", 3, -0.5)], client.months("inn")]
    assert asyncio.run(ask()) == expected


def many(count, seed):
    draw = random.Random(seed)
    return [
        scored(
            f"r{n}",
            f"b{int(count * draw.random() ** 4 / 2)}",
            draw.randint(1, 5),
            f"u{draw.randrange(count // 4)}",
            draw.randint(1000, 5000) / 1000,
        )
        for n in range(count)
    ]


def test_leaderboards_follow_edits_to_their_full_depth(writer, client):
    write(writer, many(5000, seed=1))
    write(writer, edited := many(5000, seed=2))
    expected = recompute([review.rated for review in edited], SETTINGS.formula)
    assert_leaders(client, *expected, 20, 5)
    assert_leaders(client, *expected, 1000, 0)


def test_a_prolific_users_bias_reaches_every_business(settings):
    writer = Writer(Database(settings), SETTINGS)
    write(writer, [scored(f"r{n}", f"b{n}", 5, "prolific", 5) for n in range(3000)])
    write(writer, [scored(f"s{n}", f"c{n}", 5, "prolific", 3) for n in range(1100)])
    assert {rating.adjusted for rating in Queries(writer.database).all_ratings()} == {4.5}


def test_undated_history_in_a_topics_very_first_record_counts(writer, client):
    first = scored("r", "b", 4, "u", month=None, helpful_votes=3, total_votes=4)
    zeros = version(first.review, 1_800_000_000_000, 0, 0)
    assert not any(zeros)
    written = writer.write(changes([first], [zeros]))
    [review] = client.most_helpful("b")
    assert (written.biases, client.rating("b").count, review.total_votes) == ([0], 1, 4)
    write(writer, [Deletion("r")])
    assert len(writer.overtaken([written])) == 1
