"""Read files of reviews as people have them."""

import gzip
import sys
from collections.abc import Iterator, Sequence

from fairstars.errors import InvalidEvent
from fairstars.events import Deletion, Review, decode_event
from offline.reading.options import ReadOptions

__all__ = ["ReadOptions", "read_events", "read_reviews"]

_DEFAULTS = ReadOptions()


def read_events(
    paths: Sequence[str], options: ReadOptions = _DEFAULTS
) -> Iterator[Review | Deletion]:
    """Stream the reviews and deletes of each file; "-" is standard input."""
    for path in paths:
        opener = gzip.open if path.endswith(".gz") else open
        with sys.stdin.buffer if path == "-" else opener(path, "rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    yield decode_event(line)
                except InvalidEvent as error:
                    print(f"{path}: skipped line {number}: {error}", file=sys.stderr)


def read_reviews(paths: Sequence[str], options: ReadOptions = _DEFAULTS) -> Iterator[Review]:
    """Stream the reviews of each file, without its deletes."""
    return (event for event in read_events(paths, options) if isinstance(event, Review))
