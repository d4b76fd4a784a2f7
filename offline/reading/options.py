"""What a user may say about a file that the file does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read files of reviews. The defaults read every well-known layout."""

    # From a field of the review event to the file's name for it. An empty name leaves it out.
    columns: Mapping[str, str] = field(default_factory=dict)
    # As in a Mapping: each column's values in a row that counts, and the scale of the marks.
    where: Mapping[str, list[str]] = field(default_factory=dict)
    scale: str | None = None
    encoding: str = "utf-8"
    # A strptime format, for dates such as 01/02/2024 that can be read in two ways.
    date_format: str | None = None
    # The business of every review, for a file that is about one shop or app.
    business: str | None = None
    sheet: str | None = None
