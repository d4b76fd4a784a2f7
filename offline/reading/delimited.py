"""CSV and TSV, with any of the usual delimiters and with or without a title above the header."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import Any

from offline.reading.columns import HEADER_ROWS, Columns
from offline.reading.records import Records, from_table
from offline.reading.report import Report
from offline.reading.text import MAX_LINE_CHARACTERS, Text

_Rows = Iterator[tuple[int, list[str]]]


def read_delimited(text: Text, columns: Columns, report: Report) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    top = text.head.split("\n", HEADER_ROWS)[:HEADER_ROWS]
    candidates = [
        (_split(line, delimiter=delimiter, skipinitialspace=True), number, delimiter)
        for number, line in enumerate(top, 1)
        for delimiter in ",\t;|"
    ]
    header, number, delimiter = max(candidates, key=lambda found: columns.likeness(found[0]))
    lines = islice(text.lines(), number, None)
    dialect = {"delimiter": delimiter, "skipinitialspace": f"{delimiter} " in top[number - 1]}
    read = _rarely_quoted_rows if "\tproduct_parent\t" in top[number - 1] else _quoted_rows
    rows = read(lines, number + 1, len(header), dialect, report)
    return from_table(header, rows, columns, report)


def _rarely_quoted_rows(
    lines: Iterator[str], number: int, width: int, dialect: dict[str, Any], report: Report
) -> _Rows:
    """In amazon_reviews_us a quote is text, unless it is round a tab or a line break."""
    for whole, run in groupby(enumerate(lines, number), lambda at: at[1].count("\t") == width - 1):
        if whole:
            yield from ((at, line.rstrip("\n").split("\t")) for at, line in run)
        else:
            at, first = next(run)
            broken = chain([first], (line for _, line in run))
            yield from _quoted_rows(broken, at, width, dialect, report)


def _quoted_rows(
    lines: Iterator[str], number: int, width: int, dialect: dict[str, Any], report: Report
) -> _Rows:
    """Parse rows so that a stray quote costs at most its own line, not the lines it swallows."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), strict=True, **dialect):
                if len(taken) > 1 and _swallowed(taken, cells, width, dialect["delimiter"]):
                    break
                yield number, cells
                number += len(taken)
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        if mended := _badly_quoted(taken[0], width, dialect):
            report.doubt(number, "its quotes do not pair up, so they are read loosely")
            yield number, mended
        else:
            report.skip(number, "its quotes do not pair up")
        again.extendleft(reversed(taken[1:]))
        number += 1
        taken.clear()


def _swallowed(lines: list[str], cells: list[str], width: int, delimiter: str) -> bool:
    """Whether what was parsed as one row of several lines is really several rows."""
    if delimiter == "\t" and all(line.count("\t") == width - 1 for line in lines):
        return True
    return any(cells[width:])


def _badly_quoted(line: str, width: int, dialect: dict[str, Any]) -> list[str] | None:
    """Read a line by the looser rules of other writers, if that fits the header."""
    line = line.rstrip("\n")
    if dialect["delimiter"] == "\t":
        cells = line.split("\t")
    elif '\\"' in line:
        cells = _split(line, escapechar="\\", **dialect)
    else:
        cells = _split(line, **dialect)
    return cells if len(cells) == width else None


def _split(line: str, **dialect: Any) -> list[str]:
    return next(csv.reader([line], **dialect), [])
