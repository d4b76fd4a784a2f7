"""Cells as people, shops and spreadsheets write them."""

from datetime import UTC, datetime

import pytest

from fairstars.errors import FairstarsError
from offline.reading import derived_ids


def dated(*dates):
    return "sku;rating;date\n" + "".join(f"a;4;{date}\n" for date in dates)


def times(reviews):
    moments = [review.created_at for review in reviews]
    return [at and datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M") for at in moments]


@pytest.mark.parametrize(
    "date",
    [
        "2024-07-25 18:00:00 UTC",
        "2024-07-25T20:00:00+02:00",
        "2024-07-25 14:00:00 -0400",
        "7/25/2024 6:00 PM",
        "25.07.24 18:00",
        "2024/7/25 18:00",
        "July 25, 2024 6:00 pm",
        "Thu, 25 Jul 2024 18:00:00 GMT",
        "1721930400",
        "1721930400000",
        "20240725180000",
        "45498,74999999",
    ],
)
def test_dates(read, date):
    assert times(read(dated(date))) == ["2024-07-25 18:00"]


@pytest.mark.parametrize(("later", "first"), [("8/31/2015", "01-02"), ("31/8/2015", "02-01")])
def test_a_later_row_shows_whether_the_day_comes_first(read, later, first):
    reviews = read(dated("01/02/2024", "5/5/2020", later))
    assert times(reviews) == [f"2024-{first} 00:00", "2020-05-05 00:00", "2015-08-31 00:00"]


def test_an_ambiguous_date_is_never_guessed(read):
    content = dated("3/3/2024", "01/02/2024", "03/04/2024")
    with pytest.raises(FairstarsError, match=r"line 3: '01/02/2024'.*--date-format"):
        read(content)
    assert times(read(content, date_format="%d/%m/%Y"))[1] == "2024-02-01 00:00"


@pytest.mark.parametrize(
    "date", ["last week", "July 4", "2024-07-25 10:00 CST", "31/8/2015", "Mon 01/02/2024", "-1"]
)
def test_a_review_outlives_its_unreadable_date(read, date, capsys):
    assert times(read(dated("8/31/2015", date))) == ["2015-08-31 00:00", None]
    assert "left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    "stars", ["4", "4,0", " 4.0 ", "4e0", "4/5", "4.0 out of 5 stars", "★★★★☆", "FOUR"]
)
def test_stars(read, stars):
    assert read(f"sku;rating\na;{stars}\n")[0].stars == 4


def test_more_helpful_than_total_votes_costs_only_the_label(read, capsys):
    good, bad = read('sku,rating,helpful_votes,total_votes\na,4,"1,024",2000\na,4,3,2\n')
    assert (good.helpful_votes, bad.helpful_votes, bad.total_votes) == (1024, None, None)
    assert "impossible votes" in capsys.readouterr().err


def test_ids_keep_their_zeros_and_a_rounded_one_is_refused(read, capsys):
    reviews = read('sku;rating\n007;4\n="008";4\n9.0;4\n1.38472E+11;4\n')
    assert [review.business_id for review in reviews] == ["007", "008", "9"]
    assert "a spreadsheet has rounded an id" in capsys.readouterr().err


def test_an_address_is_hashed_whatever_its_case(read, capsys):
    users = ["A@Example.org", " a@example.org", "b@example.org", "unknown", "", "Anonymous"]
    reviews = read("sku,rating,reviewer_email\n" + "".join(f"p,4,{user}\n" for user in users))
    first, again, other, *nobody = [review.user_id for review in reviews]
    assert first == again != other
    assert nobody == [None] * 3
    assert "example" not in f"{reviews}{capsys.readouterr()}".lower()


def test_derived_ids_do_not_depend_on_order_or_format(read):
    rows = ["a,u,4,Fine,2024-07-25", "a,u,4,Other,2024-07-26", "b,u,4,Fine,2024-07-25"]
    forward = read("\n".join(["sku,user,rating,body,date", *rows]))
    backward = read("\n".join(["sku,user,rating,body,date", *rows[::-1]]).replace(",", ";"))
    assert forward == backward[::-1]
    assert len({review.review_id for review in forward}) == 3
    [corrected] = read('{"sku":"a", "user":"u", "rating":2, "body":"Fine", "time":1721865600}')
    assert corrected.review_id == forward[0].review_id


def test_an_edited_undated_file_keeps_its_derived_ids(read):
    content = "sku,user,rating,body\na,u,4,Fine\na,u,5,Other\na,u,5,Other\n"
    first, second, copy = ids = [review.review_id for review in read(content)]
    assert first != second == copy
    assert [review.review_id for review in read(content.replace("4,Fine", "1,Broke"))] == ids


@pytest.mark.parametrize("remembered", [1, 1000])
def test_identical_anonymous_rows_are_different_people(read, monkeypatch, remembered):
    monkeypatch.setattr(derived_ids, "_MOST_REMEMBERED", remembered)
    content = "sku,rating\n" + "a,5\nb,5\n" * 3
    assert len({review.review_id for review in read(content)}) == 6
    assert read(content) == read(content)


def test_a_ten_point_scale_is_refused_before_any_row_passes_for_stars(read):
    with pytest.raises(FairstarsError, match=r"'rating', 4 of 6 marks.*--scale 1-10"):
        read("sku,rating\n" + "".join(f"a,{mark}\n" for mark in (4, 9, 10, 5, 8, 7)))
