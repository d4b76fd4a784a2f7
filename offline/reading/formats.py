"""Tell a file's format by its content, whatever its name."""

from fairstars.errors import FairstarsError
from offline.reading.columns import Columns
from offline.reading.delimited import read_delimited
from offline.reading.json_files import is_json, read_json
from offline.reading.opening import open_bytes, seekable
from offline.reading.options import ReadOptions
from offline.reading.records import Records
from offline.reading.report import Report
from offline.reading.snap import is_snap, read_snap
from offline.reading.text import Text


def read_records(path: str, options: ReadOptions, columns: Columns, report: Report) -> Records:
    """The rows of a file under its own column names. Fills in `columns` before the first."""
    with open_bytes(path) as stream:
        magic = stream.peek()[:4]
        # These two libraries are slow to import, and most files need neither.
        if magic == b"PAR1":
            from offline.reading.parquet import read_parquet

            with seekable(path, stream) as file:
                yield from read_parquet(file, columns, report)
        elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
            from offline.reading.workbooks import read_workbook

            with seekable(path, stream) as file:
                yield from read_workbook(file, options.sheet, columns, report)
        else:
            yield from _read_text(Text(stream, options.encoding, report), columns, report)


def _read_text(text: Text, columns: Columns, report: Report) -> Records:
    if not text.head.strip():
        raise FairstarsError("it is empty")
    if text.head.lstrip()[:9].lower().startswith(("<!doctype", "<html", "<?xml")):
        raise FairstarsError("this is a web page or XML, not a file of reviews")
    if text.head.lstrip().startswith(("```", "//", "/*")):
        raise FairstarsError("it begins with a code fence or a comment: remove that first")
    if is_json(text.head):
        return read_json(text, columns, report)
    if is_snap(text.head):
        return read_snap(text, columns)
    return read_delimited(text, columns, report)
