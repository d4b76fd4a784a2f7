"""Exports as shops and stores write them. The rows in cases/ are model-written."""

import json
from pathlib import Path

import pytest

from fairstars.errors import FairstarsError
from fairstars.events import Review, VoteCount
from offline.file_ratings import live_reviews
from offline.history import as_history
from offline.reading import ReadOptions, read_events
from tests.rigs.reviews import starter

CASES = Path(__file__).with_name("cases")


def events(names, **options):
    return list(read_events([str(CASES / name) for name in names.split()], ReadOptions(**options)))


def figures(events):
    """Each business's count and raw mean."""
    stars = {}
    for review in live_reviews(events, starter()):
        stars.setdefault(review.business_id, []).append(review.stars / 1000)
    return {name: (len(s), round(sum(s) / len(s), 2)) for name, s in stars.items()}


@pytest.mark.parametrize(
    ("names", "options", "right"),
    [
        (
            "id-is-the-product.csv",
            {"columns": {"business_id": "asins"}},
            {"AP1": (4, 2.75), "AP2": (4, 3.75)},
        ),
        ("woo-unapproved.csv", {}, {"10": (2, 4.5)}),
        ("published-false.csv", {}, {"101": (2, 4.5)}),
        ("judgeme-edit-1.csv judgeme-edit-2.csv", {}, {"101": (5, 4.6)}),
        ("play-console-march.csv play-console-april.csv", {}, {"com.example.app": (9, 4.89)}),
        ("play-console-april.csv play-console-march.csv", {}, {"com.example.app": (9, 4.89)}),
        ("google-business-new.json google-business-old.json", {"business": "c"}, {"c": (5, 4.8)}),
        ("appstore-rss.json", {"business": "app"}, {"app": (5, 3)}),
        ("judgeme-handle-only.csv", {}, {"101": (4, 3)}),
        ("amazon-us-resaved.tsv", {}, {"p1": (5, 3)}),
    ],
)
def test_counts_and_means(names, options, right):
    read = events(names, **options)
    assert any(getattr(event, "text", None) for event in read)
    assert figures(read) == right


def test_what_many_people_share_is_no_user():
    def users(name, **options):
        return {review.user_id for review in events(name, **options)}

    assert users("woo-guests-user-id-0.csv") == {None, "7"}
    assert users("play-scraper-placeholder-name.csv", business="app") == {None}
    assert users("goodreads-author.csv", columns={"stars": "My Rating"}) == {None}


def test_the_offset_of_a_javascript_date_keeps_its_sign():
    assert [review.created_at for review in events("javascript-dates.csv")] == [1710255600] * 5


def test_a_business_with_a_list_of_reviews_does_not_pass_for_one():
    with pytest.raises(FairstarsError, match="list of reviews, 'reviews_data'"):
        events("outscraper-nested.json")


def test_a_handle_finds_its_id_in_a_later_row(read):
    rows = "product_id,product_handle,rating\n,mug,1\n101,mug,5\n,cup,4\n"
    assert figures(read(rows)) == {"101": (2, 3), "cup": (1, 4)}


def marks(*values):
    return "sku,rating\n" + "".join(f"a,{value}\n" for value in values)


@pytest.mark.parametrize(
    ("values", "scale", "right"),
    [
        ([10, 9, 9, 8, 10, 8, 7, 9, 4, 5], "1-10", (10, 4.07)),
        ([3] * 500 + [9] * 500, "1-10", (1000, 3.22)),
        ([100, 80, 60, 0, 5], "0-100", (5, 2.96)),
        ([1] * 95 + [0] * 5, "thumbs", (100, 4.8)),
        ([0.5, 5, 5], "0.5-5", (3, 3.67)),
    ],
)
def test_a_wrong_scale_gives_no_rating_and_names_the_right_one(read, values, scale, right):
    with pytest.raises(FairstarsError, match=f"--scale {scale}"):
        read(marks(*values))
    assert figures(read(marks(*values), scale=scale)) == {"a": right}


def test_a_scale_that_is_given_is_checked_too_unless_it_is_ours(read):
    with pytest.raises(FairstarsError, match="--scale 0-100"):
        read(marks(100, 80, 60, 10), scale="1-10")
    assert len(read(marks(9, 9, 9, 4), scale="1-5")) == 1
    assert [r.stars for r in read(marks("up", "False", "8/10"), scale="thumbs")] == [5, 1]


@pytest.mark.parametrize("values", [("1", "2"), ("published", "flagged")])
def test_a_status_that_cannot_be_read_stops_the_file(read, values):
    rows = "id,sku,rating,status\n1,a,5,{}\n2,a,1,{}\n".format(*values)
    with pytest.raises(FairstarsError, match="--where 'status=VALUE'"):
        read(rows)
    assert figures(read(rows, where={"Status": [values[0]]})) == {"a": (1, 5)}
    assert figures(read(rows, where={"status": ["*"]})) == {"a": (2, 3)}
    with pytest.raises(FairstarsError, match="no column 'staus'"):
        read(rows, where={"staus": ["1"]})


def test_a_status_is_seen_late_in_a_file_in_the_event_format(read):
    rows = [
        {"review_id": f"r{n}", "business_id": "a", "stars": 5, "text": "Ok"} for n in range(300)
    ]
    rows[-1] |= {"status": "spam"}
    assert figures(read("\n".join(map(json.dumps, rows)))) == {"a": (299, 5)}


def test_a_row_with_no_id_that_is_unpublished_later_is_removed(read):
    rows = "sku,email,rating,date,published\na,u@example.org,1,2024-01-01,{}\na,,5,2024-01-01,1\n"
    assert figures(read(rows.format("true")) + read(rows.format("false"))) == {"a": (1, 5)}


def test_one_id_on_different_reviews_stops_the_file(read):
    rows = "review_id,sku,user_id,rating,body\nx,a,u,5,Good\nx,a,v,1,Bad\n"
    with pytest.raises(FairstarsError, match=r"line 3: .*--column review_id= "):
        read(rows)
    assert figures(read(rows, columns={"review_id": ""})) == {"a": (2, 3)}
    assert figures(read(rows, columns={"review_id": "review_id"})) == {"a": (1, 1)}
    assert figures(read(rows.replace(",v,", ",u,"))) == {"a": (1, 1)}


def test_two_exports_that_count_from_1_keep_their_reviews_and_their_edits(write):
    header = "id,sku,user_id,rating,body\n"
    first = write(header + "1,a,u,5,Good\n2,a,v,4,Fine\n", "first")
    second = write(header + "1,b,w,1,Bad\n2,b,x,2,Poor\n", "second")
    edited = write(header + "1,b,w,4,Mended\n2,b,x,2,Poor\n", "edited")
    assert figures(read_events([first, second, edited, first])) == {"a": (2, 4.5), "b": (2, 3)}


def test_vote_counts_alone_or_among_reviews(read):
    assert read("review_id,helpful_votes,total_votes\nr,1,2\n") == [VoteCount("r", 1, 2)]
    review = {"review_id": "r", "business_id": "b", "stars": 4}
    both = read(f'{json.dumps(review)}\n{{"review_id": "r", "helpful_votes": 1, "total_votes": 2}}')
    assert both == [Review(**review), VoteCount("r", 1, 2)]
    assert figures(both) == {"b": (1, 4)}
    assert [event.backfill for event in as_history([VoteCount("r", 1, 2)])] == [False]
