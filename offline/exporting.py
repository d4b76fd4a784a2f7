"""Write ratings and biases as CSV, JSON lines or Parquet."""

import csv
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import astuple, fields

from fairstars.errors import FairstarsError
from fairstars.ratings import Rating, UserBias

_Row = Rating | UserBias
_ROW_GROUP = 100_000


def export(
    ratings: Iterable[Rating], users: Iterable[UserBias], folder: Path, extension: str
) -> dict[Path, int]:
    """Stream to `ratings` and `users` files in a folder, and return the rows in each.

    Earlier files are replaced only once both new ones are whole.
    """
    write = {"csv": _write_csv, "jsonl": _write_json_lines, "parquet": _write_parquet}[extension]
    tables: list[tuple[str, type[_Row], Iterable[_Row]]] = [
        ("ratings", Rating, ratings),
        ("users", UserBias, users),
    ]
    counts: dict[Path, int] = {}

    def counting(path: Path, rows: Iterable[_Row]) -> Iterator[_Row]:
        for row in rows:
            counts[path] += 1
            yield row

    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, kind, rows in tables:
                path = folder / f"{name}.{extension}"
                counts[path] = 0
                write(_draft(path), kind, counting(path, rows))
            for path in counts:
                _draft(path).replace(path)
        finally:
            for path in counts:
                _draft(path).unlink(missing_ok=True)
    except OSError as error:
        raise FairstarsError(f"cannot write to {folder}: {error.strerror or error}") from None
    return counts


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}")


def _write_csv(path: Path, kind: type[_Row], rows: Iterator[_Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(kind.__struct_fields__)
        for name, *numbers in map(astuple, rows):
            writer.writerow([_as_text(name), *numbers])


def _as_text(text: str) -> str:
    """Keep a spreadsheet from running an id as a formula."""
    formula = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if formula else text


def _write_json_lines(path: Path, _kind: type[_Row], rows: Iterator[_Row]) -> None:
    encode = msgspec.json.Encoder().encode
    with path.open("wb") as file:
        file.writelines(encode(row) + b"\n" for row in rows)


def _write_parquet(path: Path, kind: type[_Row], rows: Iterator[_Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    schema = pa.schema([(field.name, types[field.type]) for field in fields(kind)])
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(map(astuple, islice(rows, _ROW_GROUP))):
            writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))
