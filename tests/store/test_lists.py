"""Lists of reviews, and leaderboards with a least count."""

import asyncio
import json
import random
from datetime import UTC, datetime
from fractions import Fraction
from functools import partial

import pytest
from click.testing import CliRunner

from fairstars import AsyncClient, Deletion, FairstarsError
from fairstars.events import VoteCount
from fairstars.moderation import Decision
from fairstars.store.database import Database
from fairstars.store.keys import row_key
from fairstars.store.review_order import HELPFULNESS_RUNS, STARS, by_helpfulness
from fairstars.store.runs import MemoryRuns
from fairstars.store.scores import index_score
from fairstars.store.writing.businesses import MOST_UNINDEXED
from fairstars.votes import JUDGED, usefulness
from fairstars_app.commands.queries import COMMANDS
from tests.rigs.store import MONTH, scored, write

sizes = pytest.mark.parametrize("size", [60, MOST_UNINDEXED + 100], ids=["small", "indexed"])


def ids(rows):
    return [row.review_id for row in rows]


def drawn(count, seed):
    """Many share a month or a prediction, and a third have votes."""
    draw, reviews = random.Random(seed), []
    for number in range(count):
        stars, total = (
            draw.choice((1, 2, 3, 3.5, 4, 5, 5, 5, 5, 5)),
            draw.choice((0,) * 6 + (1, 3, 40)),
        )
        month = draw.choice((None, *range(580, 600)))
        predicted = round(draw.uniform(0, 0.5) + stars / 10, 2)
        votes = {"helpful_votes": draw.randint(0, total), "total_votes": total}
        reviews.append(scored(f"r{number}", "cafe", stars, None, None, month, predicted, **votes))
    return reviews


def star(each):
    return int(each.review.stars + 0.5)


def value(each):
    votes = each.review.helpful_votes or 0, each.review.total_votes or 0
    return usefulness(round(each.score.helpfulness * 10_000), *votes)


def plainly(reviews, order):
    """The whole list, by sorting and then dealing the open places one at a time."""

    def key(each):
        first = value(each) % JUDGED if order == "helpful" else each.month or 0
        return first, row_key("review", each.review_id)

    listed = sorted(reviews, key=key, reverse=order != "oldest")
    if order == "helpful":
        places = [place for place, each in enumerate(listed) if value(each) < JUDGED]
        waiting = [listed[place] for place in places]
        share, given = Fraction(sum(star(each) <= 3 for each in waiting), len(places) or 1), 0
        for depth, place in enumerate(places, 1):
            owed = depth * share >= 0.5 and given < depth * share * 2 / 3
            taker = next(at for at, each in enumerate(waiting) if star(each) <= 3 or not owed)
            listed[place] = waiting.pop(taker)
            given += star(listed[place]) <= 3
    return ids(listed)


@pytest.mark.parametrize("size", [25, 300, 2600], ids=["in one row", "overflow", "indexed"])
def test_pages_join_into_the_whole_list_after_edits_and_deletes(writer, client, size):
    write(writer, [scored(f"r{number}", "cafe", 1 + number % 5) for number in range(size)])
    write(writer, [*(edited := drawn(size, seed=2)), Deletion("r0")])
    for order in ("helpful", "newest", "oldest"):
        for stars in (None, [5], [1, 2], [2, 4, 5]):
            expected = plainly([r for r in edited[1:] if star(r) in (stars or STARS)], order)
            limit = size // 7
            pages = [
                client.business_reviews("cafe", limit, offset, order=order, stars=stars)
                for offset in range(0, len(expected) + limit, limit)
            ]
            assert [id for page in pages for id in ids(page)] == expected


@pytest.mark.parametrize("seed", range(30))
def test_a_page_is_the_same_wherever_it_starts(seed):
    draw = random.Random(seed)
    reviews = drawn(draw.choice((3, 40, 700)), seed)
    stars = draw.sample(STARS, draw.randint(1, 5))
    keys = {row_key("review", each.review_id): each for each in reviews}
    scores = {key: index_score(1000 * star(each), value(each)) for key, each in keys.items()}
    runs = MemoryRuns(scores, HELPFULNESS_RUNS, descending=True)
    expected = plainly([each for each in reviews if star(each) in stars], "helpful")
    for start in (0, *(draw.randint(0, len(expected) + 1) for _ in range(30))):
        page = by_helpfulness(runs, stars, start, start + 7)
        assert [keys[key].review_id for key in page] == expected[start : start + 7]


def test_a_deep_page_reads_little_of_a_large_business(writer, client, monkeypatch):
    write(writer, drawn(8000, seed=3))
    replies, send = [], Database.send

    def noting(database, commands):
        replies.extend(found := send(database, commands))
        return found

    monkeypatch.setattr(Database, "send", noting)
    assert len(client.most_helpful("cafe", 10, 7000)) == 10
    assert max(len(reply) for reply in replies if isinstance(reply, list)) < 200


def test_a_business_that_is_emptied_during_a_deep_read_gives_an_empty_page(
    writer, client, monkeypatch
):
    write(writer, reviews := drawn(2600, seed=4))
    send = Database.send

    def emptying(database, commands):
        commands = list(commands)
        replies = send(database, commands)
        if commands and commands[0][0] == "ZCOUNT":
            write(writer, [Deletion(review.review_id) for review in reviews])
        return replies

    monkeypatch.setattr(Database, "send", emptying)
    assert client.most_helpful("cafe", 10, 2500) == []


def praise(count, **more):
    return [
        scored(f"praise{n}", "cafe", 5, helpfulness=0.9 - n / 2000, **more) for n in range(count)
    ]


@sizes
def test_votes_outweigh_the_prediction(writer, client, size):
    loved = scored("loved", "cafe", 5, helpfulness=0.1, helpful_votes=950, total_votes=960)
    hated = scored("hated", "cafe", 5, helpfulness=0.99, helpful_votes=0, total_votes=400)
    complaints = [scored(f"bad{n}", "cafe", 1, helpfulness=0.3) for n in range(size - 10)]
    write(writer, [hated, loved, *praise(10), *complaints])
    first, *_, last = client.most_helpful("cafe", 1000)
    assert (first.review_id, first.helpfulness) == ("loved", 0.1)
    assert (last.review_id, last.helpful_votes, last.total_votes) == ("hated", 0, 400)


@sizes
def test_criticism_is_not_buried_by_a_low_prediction(writer, client, size):
    count = size * 3 // 10
    complaints = [scored(f"bad{n}", "cafe", 3, helpfulness=0.4 - n / 1000) for n in range(count)]
    write(writer, [*praise(size - count), *complaints])
    listed = client.most_helpful("cafe", 1000)
    assert ids(listed[:6]) == ["praise0", "bad0", "praise1", "praise2", "praise3", "bad1"]
    for depth in range(2, size):
        assert 5 * sum(row.stars <= 3 for row in listed[:depth]) >= depth


def test_a_lone_complaint_does_not_state_the_list(writer, client):
    write(writer, [*praise(39), scored("bad", "cafe", 1, helpfulness=0.1)])
    assert ids(client.most_helpful("cafe", 40)).index("bad") == 19


@sizes
@pytest.mark.parametrize("against", [1, 400])
def test_criticism_that_readers_voted_down_is_not_promoted(writer, client, size, against):
    votes = {"helpful_votes": 0, "total_votes": against}
    down = [scored(f"down{n}", "cafe", 1, helpfulness=0.5, **votes) for n in range(size // 2)]
    liked = scored("liked", "cafe", 4, helpful_votes=2, total_votes=3)
    write(writer, [*down, liked, *praise(size // 2)])
    assert ids(client.most_helpful("cafe", 1000))[size // 2] == "liked"


@sizes
def test_later_votes_and_hiding_reach_the_lists(writer, client, size):
    write(writer, praise(size, user="u"))
    hide = Decision.checked({"action": "hide", "review_id": "praise0"})
    write(writer, [VoteCount("praise9", 950, 960), VoteCount("praise1", 0, 400), hide])
    assert ids(client.most_helpful("cafe", 2)) == ["praise9", "praise2"]
    # A hidden review leaves no gap in a page.
    for listed in (partial(client.business_reviews, "cafe"), partial(client.user_reviews, "u")):
        assert len(found := ids(listed(size - 1))) == size - 1
        assert "praise0" not in found


def test_a_users_reviews_go_by_the_date_written_past_a_thousand(writer, client):
    months = random.Random(0).sample(range(1, 1201), 1200)
    write(writer, [scored(f"r{month}", f"b{month % 900}", 4, "u", month=month) for month in months])
    write(writer, [scored("old", "b1", 4, "u", month=None, helpful_votes=2, total_votes=3)])
    assert ids(client.user_reviews("u", 2)) == ["r1200", "r1199"]
    dated, undated = client.user_reviews("u", 10, 1199)
    assert dated.written_at == datetime.fromtimestamp(1.5 * MONTH, UTC)
    assert (undated.written_at, undated.helpful_votes, undated.total_votes) == (None, 2, 3)


def test_a_least_count_leaves_out_smaller_businesses_and_no_others(writer, client):
    draw = random.Random(0)
    counts = [1] * 1500 + [*range(2, 13)] * 8 + [99, 100, 101, 999, 1000]
    reviews = [
        scored(
            f"r{business}-{n}",
            f"b{business}",
            5 if count == 1 else draw.randint(1, 5),
            None,
            month=500 + n % 99,
        )
        for business, count in enumerate(counts)
        for n in range(count)
    ]
    write(writer, reviews)
    ratings = list(client.all_ratings())
    for board, score in [
        (client.top, lambda r: (r.ranking, r.count)),
        (client.most_moved, lambda r: (round(abs(r.adjusted - r.raw), 3), r.count)),
    ]:
        for least in (0, 2, 9, 10, 11, 100, 101, 1000, 1001):
            best = sorted((score(r) for r in ratings if r.count >= least), reverse=True)
            listed = [each for each in best if each[0]]
            assert list(map(score, board(20, 1, min_count=least))) == listed[1:21]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"stars": 0}, "from 1 to 5"),
        ({"stars": [4, 4.5]}, "from 1 to 5"),
        ({"stars": "5"}, "from 1 to 5"),
        ({"order": "best"}, "helpful, newest, oldest"),
        ({"limit": 1001}, "from 1 to 1000"),
        ({"offset": -1}, "0 or more"),
    ],
)
def test_a_bad_argument_is_named(client, arguments, cause):
    with pytest.raises(FairstarsError, match=cause):
        client.business_reviews("cafe", **arguments)


def test_asyncio_and_the_command_line_take_the_same_filters(writer, anywhere, client):
    write(writer, [*drawn(40, seed=5), scored("lone", "inn", 5)])

    def run(name, *words):
        [command] = (command for command in COMMANDS if command.name == name)
        where = "--redis-url", anywhere.redis_url, "--redis-prefix", anywhere.redis_prefix
        return CliRunner().invoke(command, [*words, *where], catch_exceptions=False)

    def printed(field, *words):
        return [json.loads(line)[field] for line in run(*words, "--json").stdout.splitlines()]

    async def ask():
        async with AsyncClient(anywhere) as other:
            return await other.business_reviews("cafe", 3, 1, order="oldest", stars=[1, 2, 4])

    oldest = client.business_reviews("cafe", 3, 1, order="oldest", stars=[1, 2, 4])
    assert len(oldest) == 3
    assert asyncio.run(ask()) == oldest
    words = "reviews cafe --order oldest --stars 1,2 --stars 4 --limit 3 --offset 1"
    assert printed("review_id", *words.split()) == ids(oldest)
    fives = client.most_helpful("cafe", stars=5)
    assert printed("review_id", "helpful", "cafe", "--stars", "5") == ids(fives)
    assert sorted(printed("business_id", "top")) == ["cafe", "inn"]
    assert printed("business_id", "top", "--min-count", "2") == ["cafe"]
    assert printed("business_id", "moved", "--min-count", "41") == []
    assert run("reviews", "inn").stdout.rstrip().endswith(" 2020-01-16")
    assert "from 1 to 5" in run("reviews", "inn", "--stars", "12").stderr
