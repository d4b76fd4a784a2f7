"""Read files of reviews as people have them.

A file's format gives records, its columns are mapped to the fields of a review event, and each
row is checked as the stream would check it. The mapping, progress and the count of skipped rows
go to standard error. A file that cannot be read, or has no review, raises FairstarsError.
"""

from collections.abc import Iterator, Sequence

from fairstars.errors import FairstarsError
from fairstars.events import Event, Review
from offline.reading.columns import Columns
from offline.reading.formats import read_records
from offline.reading.identities import Identities, Loaded
from offline.reading.options import ReadOptions
from offline.reading.report import Report
from offline.reading.rows import Rows

__all__ = ["ReadOptions", "read_events", "read_reviews"]

_DEFAULTS = ReadOptions()


def read_events(
    paths: Sequence[str], options: ReadOptions = _DEFAULTS, loaded: Loaded | None = None
) -> Iterator[Event]:
    """Stream the events of each file, for ratings. "-" is standard input.

    `loaded` is what the files will join, whose ids they must not take.
    """
    identities = Identities(loaded)
    for path in paths:
        yield from _read(path, options, identities)


def read_reviews(paths: Sequence[str], options: ReadOptions = _DEFAULTS) -> Iterator[Review]:
    """Stream only the reviews, for a model. With no column for it, the business is "unknown"."""
    identities = Identities()
    for path in paths:
        for event in _read(path, options, identities, need_business=False):
            if isinstance(event, Review):
                yield event


def _read(
    path: str, options: ReadOptions, identities: Identities, *, need_business: bool = True
) -> Iterator[Event]:
    report = Report("standard input" if path == "-" else str(path))
    columns = Columns(options, report, need_business=need_business)
    rows = Rows(columns, options, report, need_business=need_business)
    count = 0
    try:
        for event in identities.assign(
            rows.read(read_records(path, options, columns, report)), columns, report
        ):
            count += 1
            yield event
        if not count:
            raise columns.error("it holds no review that can be read")
    except FairstarsError as error:
        if count or report.has_faults():
            report.summarize(count, options.encoding)
        raise FairstarsError(f"{report.name}: {error}") from None
    report.summarize(count, options.encoding)
