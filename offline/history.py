"""Turn a file's events into history, which can be loaded beside live traffic.

History is marked `backfill`, so it loses every tie with a live event, and without a date it is
older than anything. An undated edit or delete would then lose to the very row that it follows
in its file. So it takes that row's date: it wins the tie, as the later record, and it still
loses to every live event that the row itself would lose to. An undated delete with no such row,
like an undated vote count, can only be about the present, and goes as a live event.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from time import time as now

from msgspec import msgpack

from fairstars.errors import FairstarsError
from fairstars.events import Deletion, Event, VoteCount
from fairstars.mapping.rows import Unpublished

_ROWS_A_PACK = 10_000


class _Dates:
    """The date of every row so far, on disk, so that memory stays flat."""

    def __init__(self) -> None:
        # An empty name is a scratch file that SQLite deletes itself.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            "CREATE TABLE packed (rows BLOB);"
            "CREATE TABLE dates (review TEXT, time REAL);"
            "CREATE INDEX by_review ON dates (review, time);"
        )
        self._recent: list[tuple[str, float | None]] = []
        self._any_packed = False

    def add(self, review_id: str, time: float | None) -> None:
        self._recent.append((review_id, time))
        # Most files never ask for a date, so rows are only packed away until one does.
        if len(self._recent) >= _ROWS_A_PACK:
            self._database.execute("INSERT INTO packed VALUES (?)", [msgpack.encode(self._recent)])
            self._recent.clear()
            self._any_packed = True

    def latest(self, review_id: str) -> tuple[int, float | None]:
        """How many rows a review has had, and their latest date."""
        database, insert = self._database, "INSERT INTO dates VALUES (?, ?)"
        if self._any_packed:
            for (pack,) in database.execute("SELECT rows FROM packed"):
                database.executemany(insert, msgpack.decode(pack))
            database.execute("DELETE FROM packed")
            self._any_packed = False
        database.executemany(insert, self._recent)
        self._recent.clear()
        query = "SELECT count(*), max(time) FROM dates WHERE review = ?"
        rows, time = database.execute(query, [review_id]).fetchone()
        return rows, time

    def close(self) -> None:
        self._database.close()


def as_history(events: Iterable[Event]) -> Iterator[Event]:
    """Mark events as backfill, changing them in place. The same file gives the same events."""
    any_dated = False
    inherited: dict[str, float] = {}
    began = now()
    try:
        with closing(_Dates()) as dates:
            for event in events:
                if isinstance(event, VoteCount):
                    event.backfill |= event.updated_at is not None
                    yield event
                    continue
                stated, event.backfill = event.backfill, True
                review_id = event.review_id
                time = event.created_at if event.updated_at is None else event.updated_at
                if time is not None:
                    any_dated = True
                    # A late copy of the row that lent its date must not undo the edit or delete.
                    if inherited and time <= inherited.get(review_id, -1):
                        continue
                    # Dates ahead of the clock are all cut back to it, so the last row would win.
                    if time > began and time < (dates.latest(review_id)[1] or 0):
                        continue
                elif any_dated or isinstance(event, Deletion):
                    earlier, time = dates.latest(review_id)
                    if isinstance(event, Deletion) and not isinstance(event, Unpublished):
                        event.backfill = stated or bool(earlier)
                    if time is not None:
                        event.updated_at = inherited[review_id] = time
                dates.add(review_id, time)
                yield event
    except sqlite3.Error as error:
        raise FairstarsError(f"cannot keep a scratch file in TMPDIR: {error}") from None
