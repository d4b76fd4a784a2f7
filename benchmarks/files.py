"""Write reviews in the formats that people have them in."""

import csv
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import pyarrow
import pyarrow.parquet

from fairstars.events import Review
from fairstars.store.database import pages

_SCHEMA = pyarrow.schema(
    dict.fromkeys(("review_id", "business_id", "user_id", "title", "text"), pyarrow.string())
    | {"stars": pyarrow.float64(), "created_at": pyarrow.string()}
    | dict.fromkeys(("helpful_votes", "total_votes"), pyarrow.int64())
)


def write_reviews(path: Path, reviews: Iterable[Review]) -> Path:
    """The suffix picks the format: .jsonl, .csv or .parquet."""
    rows = _rows(reviews)
    if path.suffix == ".parquet":
        with pyarrow.parquet.ParquetWriter(path, _SCHEMA) as parquet:
            for page in pages(rows, 50_000):
                parquet.write_table(pyarrow.Table.from_pylist(page, _SCHEMA))
    elif path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as text:
            table = csv.writer(text)
            table.writerow(_SCHEMA.names)
            table.writerows(row.values() for row in rows)
    else:
        with path.open("wb") as lines:
            lines.writelines(map(msgspec.json.Encoder().encode_lines, pages(rows)))
    return path


def count_lines(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(1 for _ in lines)


def _rows(reviews: Iterable[Review]) -> Iterator[dict[str, Any]]:
    names = _SCHEMA.names
    for review in reviews:
        row = {name: getattr(review, name) for name in names}
        if review.created_at is not None:
            row["created_at"] = datetime.fromtimestamp(review.created_at, UTC).isoformat()
        yield row
