"""The public layouts and every container give the same model-written review."""

import gzip
import io
import json
import sys
from datetime import datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import astuple

from fairstars.errors import FairstarsError
from fairstars.events import Deletion, Review, decode_event
from offline.reading import read_events

TEXT = "Boils fast and stays quiet."
DAY = 1393545600
AMAZON = {"reviewerID": "U1", "asin": "007", "reviewText": TEXT, "overall": 4.0, "summary": "Good"}
YELP = {"review_id": "r", "user_id": "U1", "business_id": "007", "stars": 4, "text": TEXT}
US_HEADER = (
    "marketplace customer_id review_id product_id product_parent product_title star_rating "
    "helpful_votes total_votes review_headline review_body review_date\n"
).replace(" ", "\t")

WITH_RATIO = {
    "amazon-2014": json.dumps(AMAZON | {"helpful": [2, 3], "unixReviewTime": DAY}),
    "amazon-2014-python": repr(AMAZON | {"helpful": [2, 3], "reviewTime": "02 28, 2014"}),
    "amazon-2014-csv": "reviewerID,asin,helpful,reviewText,overall,summary,unixReviewTime\n"
    f'U1,007,"[2, 3]",{TEXT},4.0,Good,{DAY}\n',
    "amazon-us": f"{US_HEADER}US\tU1\tr\t007\t9\tKettle\t4\t2\t3\tGood\t{TEXT}\t2014-02-28\n",
    "fine-food": "Id,ProductId,UserId,ProfileName,HelpfulnessNumerator,HelpfulnessDenominator,"
    f"Score,Time,Summary,Text\n1,007,U1,x,2,3,4,{DAY},Good,{TEXT}\n",
    "books-rating": "Id,Title,Price,User_id,profileName,review/helpfulness,review/score,"
    f"review/time,review/summary,review/text\n007,A Book,,U1,x,2/3,4.0,{DAY},Good,{TEXT}\n",
    "snap": "product/productId: 007\nproduct/title: Kettle\nreview/userId: U1\n"
    "review/profileName: two\nlines\nreview/helpfulness: 2/3\nreview/score: 4.0\n"
    f"review/time: {DAY}\nreview/summary: Good\nreview/text: {TEXT}\n\n",
}
WITH_COUNT = {
    "amazon-2018": AMAZON | {"vote": "1,024", "style": {"Size:": "1 l"}, "unixReviewTime": DAY},
    "amazon-2023": {"rating": 4.0, "text": TEXT, "asin": "other", "parent_asin": "007"}
    | {"user_id": "U1", "timestamp": DAY * 1000, "helpful_vote": 2},
    "yelp-2015": YELP | {"votes": {"useful": 2, "cool": 5}, "date": "2014-02-28"},
    "yelp-2022": YELP | {"useful": 2, "cool": 5, "date": "2014-02-28 00:00:00"},
}
ROWS = [
    {"review_id": f"r{n}", "sku": "007", "rating": n + 1, "body": f'Line {n},\n"quoted" é'}
    for n in range(3)
]
EXPECTED = [Review(row["review_id"], "007", row["rating"], text=row["body"]) for row in ROWS]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def delimited(delimiter):
    rows = [list(ROWS[0]), *(row.values() for row in ROWS)]
    quoted = [['"{}"'.format(str(cell).replace('"', '""')) for cell in row] for row in rows]
    return "".join(delimiter.join(row) + "\r\n" for row in quoted).encode()


CONTAINERS = {
    "lines": "\n".join(map(json.dumps, ROWS)).encode(),
    "array": json.dumps(ROWS).encode(),
    "indented": json.dumps(ROWS, indent=2).encode(),
    "wrapped": json.dumps({"rating": 2, "reviews": ROWS}).encode(),
    "objects": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "csv": delimited(","),
    "tsv": delimited("\t"),
    "xlsx": saved(workbook(a=[["Export"], [], list(ROWS[0]), *([*r.values()] for r in ROWS)])),
    "parquet": parquet(pa.Table.from_pylist(ROWS)),
}


@pytest.mark.parametrize("layout", WITH_RATIO)
def test_layouts_with_a_helpful_ratio(read, layout):
    [review] = read(WITH_RATIO[layout])
    assert astuple(review)[1:] == ("007", 4, "U1", TEXT, "Good", DAY, None, 2, 3, False)


@pytest.mark.parametrize("layout", WITH_COUNT)
def test_a_count_of_useful_votes_is_never_a_ratio(read, layout, capsys):
    [review] = read(json.dumps(WITH_COUNT[layout]))
    assert astuple(review)[1:5] == ("007", 4, "U1", TEXT)
    assert (review.created_at, review.helpful_votes, review.total_votes) == (DAY, None, None)
    assert "helpfulness cannot be trained" in capsys.readouterr().err


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_from_a_path_and_from_standard_input(read, monkeypatch, container, pack):
    content = pack(CONTAINERS[container])
    assert read(content) == EXPECTED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert list(read_events(["-"])) == EXPECTED


def test_a_quote_in_amazon_us_is_text(read):
    texts = ['"Best', 'fits 5"', '"quoted"']
    rows = [f"US\tU\tr\tp\t9\tKettle\t4\t0\t0\tOk\t{t}\t2014-02-28\n" for t in texts]
    assert [review.text for review in read(US_HEADER + "".join(rows))] == texts


def test_the_event_format_reads_as_the_stream_does_on_every_line(read):
    event = YELP | {"business_id": " 1.0", "created_at": 5, "helpful_votes": 1, "total_votes": 2}
    kinds = [event, event | {"user_id": 7}, {"review_id": "r", "deleted": True}]
    lines = [json.dumps(kind) for kind in kinds] * 100
    assert read("\n".join(lines)) == [decode_event(line.encode()) for line in lines]


def test_users_are_private_on_every_line_of_the_event_format(read):
    lines = [json.dumps(YELP | {"user_id": user}) for user in ("unknown", "a@example.org")]
    nobody, hashed = dict.fromkeys(review.user_id for review in read("\n".join(lines * 150)))
    assert nobody is None
    assert "@" not in hashed


def test_json_may_show_a_column_late(read):
    early = [{"review_id": "gone", "deleted": True}] + [YELP | {"text": None}] * 200
    late = {"review_id": "z", "business_id": "b", "stars": 2, "body": TEXT}
    events = read("\n".join(map(json.dumps, [*early, late])))
    assert (events[0], events[-1].text) == (Deletion("gone"), TEXT)


def test_json_as_python_writes_it(read):
    rows = [YELP | {"title": float("nan"), "text": '": NaN'}] * 3000
    assert {(r.title, r.text) for r in read(json.dumps(rows))} == {(None, '": NaN')}
    [review] = read(json.dumps(YELP | {"title": float("nan"), "text": "cut \ud83d"}))
    assert (review.title, review.text) == (None, "cut ?")


def test_typed_parquet_columns(read):
    columns = {
        "product": [{"id": 7, "name": "Kettle"}] * 2,
        "user_id": [12.0, float("nan")],
        "rating": [Decimal("4.5"), Decimal("1.0")],
        "date": pa.array([DAY * 10**9 + 1, None], pa.timestamp("ns", "Asia/Tokyo")),
        "helpful": [[1, 2], None],
    }
    first, second = read(parquet(pa.table(columns)))
    assert astuple(first)[1:] == ("7", 4.5, "12", None, None, DAY, None, 1, 2, False)
    assert astuple(second)[1:] == ("7", 1, None, None, None, None, None, None, None, False)


def test_workbooks_keep_padded_ids_and_dates_and_name_their_sheets(read, capsys):
    header = ["sku", "rating", "date"]
    book = workbook(notes=[["Read me"]], may=[header, [7, 4, datetime(2014, 2, 28)]])
    book["may"]["A2"].number_format = "000"
    [review] = read(saved(book))
    assert (review.business_id, review.created_at) == ("007", DAY)
    assert "reading only 'may' of ['notes', 'may']" in capsys.readouterr().err
    two = saved(workbook(may=[header, ["a", 4]], june=[header, ["b", 2]]))
    assert read(two, sheet="june")[0].business_id == "b"
    with pytest.raises(FairstarsError, match="no sheet 'july'"):
        read(two, sheet="july")


@pytest.mark.parametrize("container", ["array", "xlsx", "parquet"])
def test_a_file_that_is_cut_short_says_so(read, container):
    with pytest.raises(FairstarsError, match=r"damaged|breaks after item 2"):
        read(CONTAINERS[container][:-20])
