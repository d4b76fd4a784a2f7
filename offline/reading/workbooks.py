"""Excel workbooks (xlsx)."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape
from tqdm import tqdm

from fairstars.errors import FairstarsError
from offline.reading.columns import HEADER_ROWS, Columns
from offline.reading.records import Records, from_table
from offline.reading.report import Report

# A workbook's strings are all held in memory.
MAX_UNPACKED_BYTES = 1024**3
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, IndexError, SyntaxError, TypeError, ValueError)


def read_workbook(file: IO[bytes], wanted: str | None, columns: Columns, report: Report) -> Records:
    report.unit = "row"
    try:
        _check_archive(file)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if wanted in (None, sheet.title)]
            if not sheets:
                raise FairstarsError(f"there is no sheet {wanted!r}; it has {book.sheetnames}")
            tops = [(sheet, *row) for sheet in sheets for row in islice(_rows(sheet), HEADER_ROWS)]
            if not tops:
                return
            sheet, number, header = max(tops, key=lambda top: columns.likeness(top[2]))
            if len(sheets) > 1:
                report.say(f"reading only {sheet.title!r} of {book.sheetnames}; see --sheet")
            rows = islice(_rows(sheet, len(header)), number, None)
            progress = tqdm(rows, unit=" rows", leave=False, delay=1, disable=None)
            yield from from_table(header, progress, columns, report)
    except _DAMAGE as error:
        raise FairstarsError(f"this zip archive or workbook is damaged: {error!r:.100}") from None


def _check_archive(file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if "xl/workbook.xml" not in names:
            if "content.xml" in names:
                raise FairstarsError("this is an OpenDocument file: save it as xlsx or CSV")
            raise FairstarsError(
                f"this is a zip archive: unpack it, and give the file of reviews from {names[:5]}"
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise FairstarsError("the workbook unpacks to more than the limit of 1 GiB: use CSV")


def _rows(sheet: Any, width: int | None = None) -> Iterator[tuple[int, list[str]]]:
    # Some writers state a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(max_col=width), 1):
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    """A cell as it would be saved in CSV, but with dates in ISO 8601."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    if type(value) is int and not cell.number_format.strip("0"):
        # An id such as 0399157565 may be a number with a format that pads it.
        return str(value).zfill(len(cell.number_format))
    return str(value)
