import csv
import json

import pyarrow.parquet as pq
import pytest
from msgspec.structs import asdict

from fairstars.errors import FairstarsError, Unavailable
from fairstars.ratings import Rating, UserBias
from offline.exporting import export

RATINGS = [Rating("007", 2, 4.5, 4.25, 4.1), Rating('=SUM(1,"é")', 1, 1.0, 1.5, 3.6)]
USERS = [UserBias(name, 1, -0.5) for name in ("+1", "-1", "@a", "\t=1", " =1")]


@pytest.mark.parametrize(
    ("extension", "load"),
    [
        ("jsonl", lambda path: list(map(json.loads, path.read_bytes().splitlines()))),
        ("parquet", lambda path: pq.read_table(path).to_pylist()),
    ],
)
def test_typed_formats_are_exact(tmp_path, extension, load):
    counts = export(iter(RATINGS), iter([]), tmp_path / "new", extension)
    assert [load(path) for path in counts] == [list(map(asdict, RATINGS)), []]
    assert list(counts.values()) == [2, 0]


def test_in_csv_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    paths = export(RATINGS, USERS, tmp_path, "csv")
    ratings, users = (list(csv.reader(p.read_text("utf-8").splitlines())) for p in paths)
    assert [row[0] for row in ratings] == ["business_id", "007", '\'=SUM(1,"é")']
    assert users[1:] == [[f"'{user.user_id}", "1", "-0.5"] for user in USERS]


def test_a_failure_leaves_the_earlier_files(tmp_path):
    def failing():
        yield USERS[0]
        raise Unavailable("Redis is down")

    before = {path: path.read_bytes() for path in export(RATINGS, USERS, tmp_path, "csv")}
    with pytest.raises(Unavailable):
        export([], failing(), tmp_path, "csv")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_that_cannot_be_made(write, tmp_path):
    with pytest.raises(FairstarsError, match="cannot write to"):
        export([], [], tmp_path / write("") / "inside", "csv")
