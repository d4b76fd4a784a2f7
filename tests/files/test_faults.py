"""A bad row costs only itself, and a bad file is named for what it is."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest

from fairstars.errors import FairstarsError
from offline.reading import read_events, text

CSV = "sku,rating,body\na,4,Café\n"


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("reviews.csv", CSV)
    return file.getvalue()


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("reviews.csv"))
    return file.getvalue()


def test_a_spreadsheets_export(read, capsys):
    content = "\ufeffsep=;\r\nReviews, July\r\n\r\nSKU;Rating;Body;\r\n;;;\r\n01;4,5;Fine\r\n\r\n"
    [review] = read(content)
    assert (review.business_id, review.stars, review.text) == ("01", 4.5, "Fine")
    assert capsys.readouterr().err.endswith("read 1 row\n")


def test_skipped_rows_are_counted_by_reason_with_their_lines(read, capsys):
    rows = ['a,4,"two\nlines"', "a,0,x", "a,7,x", ",4,x", "a,0,x", "a,good,x", "a,4,x,y", "a,1,end"]
    assert [review.stars for review in read("sku,rating,body\n" + "\n".join(rows))] == [4, 1]
    said = capsys.readouterr().err
    assert "read 2 rows, skipped 6" in said
    assert "2 rows: 0 stars, which means not rated, unless --scale says so (lines 4, 7)" in said
    assert (
        "1 row: the stars are not from 1 to 5, and may need --scale, such as 7.0 (line 5)" in said
    )
    assert "`business_id` is required (line 6)" in said
    assert "not a number, such as 'good' (line 8)" in said
    assert "more cells than the header has (line 9)" in said


def test_an_unclosed_quote_does_not_swallow_the_rows_after_it(read, capsys):
    reviews = read('sku,body,rating\na,"open,1\nb,plain,2\nc,"closed",3\nd,x,0\n')
    assert [review.business_id for review in reviews] == ["b", "c"]
    said = capsys.readouterr().err
    assert "do not pair up (line 2)" in said
    assert "--scale says so (line 5)" in said


def test_quotes_in_a_tsv_that_was_never_quoted(read):
    texts = ['"Open', 'fits 5"', '"Best" so far']
    reviews = read("sku\tbody\trating\n" + "".join(f"a\t{text}\t4\n" for text in texts))
    assert [review.text for review in reviews] == texts


def test_broken_json_lines_are_skipped(read, capsys):
    good = '{"sku": "a", "rating": 4}'
    lines = ['{"sku": ', good, "[1]", "[" * 100_000, '{"sku": [], "rating": 4}', good]
    assert len(read("\n".join(lines))) == 2
    said = capsys.readouterr().err
    assert "not a JSON object (lines 1, 3)" in said
    assert "500 levels (line 4)" in said


def test_stray_bytes_are_replaced_and_the_warning_names_the_flag(read, capsys):
    assert read(CSV.encode("cp1252"))[0].text == "Caf\ufffd"
    assert "replaced 1 byte not valid in utf-8" in (said := capsys.readouterr().err)
    assert "--encoding" in said
    for encoding in ("cp1252", "utf-16"):
        assert read(CSV.encode(encoding), encoding=encoding)[0].text == "Café"
    with pytest.raises(FairstarsError, match="no text encoding 'utf-9'"):
        read(CSV, encoding="utf-9")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(), "zip archive.*reviews.csv"),
        (tarred(), "tar archive"),
        (bz2.compress(CSV.encode()), "bzip2"),
        (lzma.compress(CSV.encode()), "xz archive"),
        (gzip.compress(CSV.encode())[:-9], "damaged or cut short"),
        (gzip.compress(CSV.encode())[:10] + b"\xff" * 50, "damaged or cut short"),
        (CSV.encode("utf-16-le"), "--encoding utf-16-le"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
        ("", "empty"),
        ("[]", "no review"),
        ("sku,rating\n", "no review"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named(read, content, message):
    with pytest.raises(FairstarsError, match=f"reviews: .*{message}"):
        read(content)


def test_a_missing_file_or_a_folder(tmp_path):
    for path, message in [(tmp_path / "gone", "No such file"), (tmp_path, "Is a directory")]:
        with pytest.raises(FairstarsError, match=message):
            list(read_events([str(path)]))


def test_a_review_over_the_event_limit_is_skipped(read, capsys):
    reviews = read(f"sku,rating,body\na,4,{'x' * 2_200_000}\nb,4,{'x' * 500_000}\n")
    assert [review.business_id for review in reviews] == ["b"]
    assert "limit of 2 MiB (line 2)" in capsys.readouterr().err


@pytest.mark.parametrize("start", [CSV, '[{"body": "'])
def test_an_endless_line_is_refused(read, start):
    with pytest.raises(FairstarsError, match="limit of 16 MiB"):
        read(start + "x" * (text.MAX_LINE_CHARACTERS + 200_000))


def test_reading_streams(write):
    line = json.dumps({"sku": "a", "rating": 4, "body": "Fine. " * 100}) + "\n"
    cut_short = gzip.compress(line.encode() * 5000)[:-100]
    events = read_events([write(cut_short)])
    assert next(events).stars == 4
    with pytest.raises(FairstarsError, match="cut short"):
        list(events)
