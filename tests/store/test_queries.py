import asyncio
import random
import re

import pytest

from fairstars import AsyncClient, Deletion, FairstarsError, Rating, UserBias
from fairstars.ratings import recompute
from fairstars.store.boards import refill_boards
from fairstars.store.database import Database
from fairstars.store.queries import Queries
from fairstars.store.writer import Writer, chunks
from tests.rigs.store import RULE, at_time, scored, write

CAFE = [
    scored("r1", "cafe", 2, "harsh", 4.0, helpfulness=0.9),
    scored("r2", "inn", 1, "harsh", 3.0),
    scored("r3", "cafe", 5, "kind", 4.4, helpfulness=0.2),
    scored("r4", "cafe", 3.5, None, 1.0, helpfulness=0.6),
]


def test_the_public_hashes_hold_plain_decimals(writer):
    assert write(writer, CAFE).biases == [-667, -1000, 200, 0]
    keys, redis = writer.keys, writer.database.redis
    assert redis.hgetall(keys.business("cafe")) == {
        b"count": b"3",
        b"raw": b"3.500",
        b"adjusted": b"3.767",
        b"ranking": b"3.725",
    }
    assert redis.hgetall(keys.user("harsh")) == {b"count": b"2", b"bias": b"-1.000"}


def test_the_last_delete_leaves_no_trace_of_the_user_or_business(writer):
    write(writer, CAFE)
    write(writer, [Deletion(review.review_id) for review in CAFE])
    redis = writer.database.redis
    for key in redis.scan_iter(f"{writer.keys.prefix}:*", 1000):
        held = redis.hgetall(key) if redis.type(key) == b"hash" else redis.dump(key)
        assert not re.search(r"kind|cafe|inn|[^:]harsh", repr((key, held)))


def test_a_business_can_be_explained(writer, client):
    write(writer, CAFE)
    assert client.star_counts("cafe") == [0, 1, 0, 1, 1]
    assert [review.review_id for review in client.most_helpful("cafe")] == ["r1", "r4", "r3"]
    assert client.most_helpful("cafe", limit=1, offset=1)[0].user_id is None
    why = client.why("cafe", limit=1)
    assert [(row.user_id, row.bias) for row in why.reviewers] == [("harsh", -1)]
    explained = why.rating.raw + why.reviewers[0].effect + why.others
    assert explained == pytest.approx(why.rating.adjusted, abs=0.001)
    assert {(r.business_id, r.predicted_stars) for r in client.user_reviews("harsh")} == {
        ("cafe", 4),
        ("inn", 3),
    }
    overview = client.overview()
    assert (overview.reviews, overview.businesses, overview.users) == (4, 2, 2)
    assert overview.bias_histogram == [(-1.0, 1), (0.2, 1)]


def test_unknown_ids_give_nothing(client):
    assert (client.rating("x"), client.user("x"), client.why("x")) == (None, None, None)
    assert (client.top(), client.most_helpful("x"), client.ratings([])) == ([], [], {})
    with pytest.raises(FairstarsError, match="at most 1000"):
        client.top(limit=10, offset=995)


def test_the_asyncio_client_answers_the_same(writer, anywhere):
    write(writer, CAFE)

    async def ask():
        async with AsyncClient(anywhere) as client:
            return await asyncio.gather(client.rating("inn"), client.harshest())

    assert asyncio.run(ask()) == [Rating("inn", 1, 1, 2, 3.417), [UserBias("harsh", 2, -1)]]


def many(count, seed):
    draw = random.Random(seed)
    return [
        scored(
            f"r{n}",
            f"b{draw.randrange(count)}",
            draw.randint(1, 5),
            f"u{draw.randrange(count)}",
            draw.randint(1000, 5000) / 1000,
        )
        for n in range(count)
    ]


def assert_boards(queries, reviews, limit, offset):
    ratings, users = (list(found.values()) for found in recompute(reviews, RULE))
    for board, rows, score in [
        (queries.top, ratings, lambda r: r.ranking),
        (queries.most_moved, ratings, lambda r: round(abs(r.adjusted - r.raw), 3)),
        (queries.harshest, users, lambda u: -u.bias),
        (queries.most_generous, users, lambda u: u.bias),
    ]:
        best = sorted((s for s in map(score, rows) if s > 0), reverse=True)
        assert list(map(score, board(limit, offset))) == best[offset : offset + limit]


def test_leaderboards_follow_edits(writer, client):
    write(writer, many(400, seed=1))
    write(writer, edited := many(400, seed=2))
    assert_boards(client, edited, 20, 5)


def test_trimmed_leaderboards_stay_exact_and_ask_for_a_refill(settings):
    writer = Writer(Database(settings), RULE)
    queries, redis = Queries(writer.database), writer.database.redis
    write(writer, reviews := many(15_000, seed=3))
    assert redis.zcard(writer.keys.board("0", "top")) < 4000
    assert_boards(queries, reviews, 1000, 0)

    write(writer, [Deletion(review.review_id) for review in reviews if review.stars > 2])
    assert redis.hexists(writer.keys.summary("0"), "refill")
    refill_boards(writer, ["0"])
    assert_boards(queries, [review for review in reviews if review.stars <= 2], 1000, 0)


def test_a_prolific_user_is_swept_in_bounded_rounds(settings):
    writer = Writer(Database(settings), RULE)
    reviews = [scored(f"r{n}", f"b{n}", 5, "prolific", 5 - n // 1000) for n in range(3000)]
    writer.write(chunks(reviews, [at_time(1) for _ in reviews]))
    rounds = list(iter(lambda: writer.sweep(["0"]), 0))
    assert sum(rounds) >= 3000
    assert max(rounds) < 500
    assert Queries(writer.database).ratings(["b0"])["b0"].adjusted == 4
