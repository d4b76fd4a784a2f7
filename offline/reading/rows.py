"""Turn a file's records into checked events."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from fairstars.errors import FairstarsError, InvalidEvent
from fairstars.events import MAX_EVENT_BYTES, Deletion, Review, check_event, decode_event
from offline.reading.columns import Columns
from offline.reading.dates import AmbiguousDate, Dates
from offline.reading.identities import DerivedIds, private_user
from offline.reading.records import Record, Records
from offline.reading.report import Report
from offline.reading.values import (
    Unreadable,
    read_flag,
    read_id,
    read_stars,
    read_text,
    read_votes,
)

_ROWS_TO_SETTLE_DATES = 20_000
_ROWS_TO_SEE_THE_SCALE = 200
_TIMES = ("created_at", "updated_at")
# JSON takes at most six bytes for a character, so a shorter review is surely within the limit.
_SURELY_SMALL = MAX_EVENT_BYTES // 8


class Rows:
    """The events of one file. Rows that cannot be read are counted in the report."""

    def __init__(
        self, columns: Columns, dates: Dates, report: Report, business: str | None
    ) -> None:
        self._columns = columns
        self._dates = dates
        self._report = report
        self._business = business
        self._ids = DerivedIds()
        self._told_of_votes = False
        self._too_high = 0

    def events(self, records: Records) -> Iterator[Review | Deletion]:
        """Holds back the first few, as a ten-point file's low marks would pass for stars."""
        events, held = self._events(records), list[Review | Deletion]()
        try:
            while len(held) + self._too_high < _ROWS_TO_SEE_THE_SCALE:
                if (event := next(events, None)) is None:
                    break
                held.append(event)
        except FairstarsError:
            yield from held
            raise
        if self._too_high >= 3 and self._too_high * 3 > len(held):
            raise FairstarsError(
                f"{self._too_high} of the first {self._too_high + len(held)} values of "
                f"{self._columns.mapping['stars']!r} are above 5: convert that scale to 1 to 5 "
                "stars, or name another column with --column stars=NAME"
            )
        yield from held
        yield from events

    def _events(self, records: Records) -> Iterator[Review | Deletion]:
        ahead: deque[Any] = deque()
        while item := ahead.popleft() if ahead else next(records, None):
            number, record = item
            if isinstance(record, Review):
                record.user_id = record.user_id and private_user(record.user_id)
                record.title = record.title or None
                yield record
                continue
            try:
                yield self._event(number, record)
            except Unreadable as fault:
                self._report.skip(number, *fault.args)
            except InvalidEvent as error:
                self._report.skip(number, _reason(error))
            except AmbiguousDate:
                ahead.append(item)
                self._settle_dates(ahead, records)

    def _event(self, number: int, record: Record) -> Review | Deletion:
        column: Any = self._columns.mapping.get
        cell = record.get
        review_id = read_id(cell(column("review_id")))
        fields = {"review_id": "?" if review_id is None else review_id}
        for field in _TIMES:
            if (time := cell(column(field))) is not None:
                try:
                    fields[field] = self._dates.read(time)
                except Unreadable as fault:
                    self._report.doubt(number, *fault.args)
        if flag := cell(column("backfill")):
            fields["backfill"] = read_flag(flag)
        if (flag := cell(column("deleted"))) and read_flag(flag):
            if review_id is None:
                raise Unreadable("a delete with no review id")
            deletion = check_event(fields | {"deleted": True})
            assert isinstance(deletion, Deletion)
            return deletion

        business = column("business_id")
        fields["business_id"] = read_id(cell(business)) if business else self._business
        fields["stars"] = stars = read_stars(cell(column("stars")))
        self._too_high += stars > 5
        user = read_id(cell(column("user_id")))
        fields["user_id"] = private_user(user) if type(user) is str else user
        fields["text"] = read_text(cell(column("text")))
        fields["title"] = read_text(cell(column("title")))
        if (helpful := cell(column("helpful_votes"))) is not None:
            votes = self._votes(number, helpful, cell(column("total_votes")))
            fields["helpful_votes"], fields["total_votes"] = votes
        review = check_event(fields)
        assert isinstance(review, Review)
        if len(review.text or "") + len(review.title or "") > _SURELY_SMALL:
            decode_event(msgspec.json.encode(review))
        if review.total_votes is None and fields.get("total_votes") is not None:
            self._report.doubt(number, "impossible votes are left out", votes)
        if review_id is None:
            review.review_id = self._ids.of(review, number)
            if column("review_id"):
                self._report.doubt(number, "no review id, so one is derived")
        return review

    def _votes(self, number: int, helpful_cell: Any, total_cell: Any) -> tuple[Any, Any]:
        try:
            helpful, total = read_votes(helpful_cell)
            if total is None:
                total, _ = read_votes(total_cell)
        except Unreadable as fault:
            self._report.doubt(number, *fault.args)
            return None, None
        if helpful is None:
            return None, None
        if total is None and not self._told_of_votes:
            self._told_of_votes = True
            if "total_votes" not in self._columns.mapping:
                self._report.say(
                    f"{self._columns.mapping['helpful_votes']!r} counts useful votes with no "
                    "total, so it is not a ratio and helpfulness cannot be trained from it"
                )
        return helpful, total

    def _settle_dates(self, ahead: deque[Any], records: Records) -> None:
        """Read ahead, into `ahead`, to a date that shows whether the day comes first."""

        def times(record: Any) -> list[Any]:
            names = [self._columns.mapping.get(field) for field in _TIMES]
            return [record[name] for name in names if isinstance(record, dict) and name in record]

        number, first = ahead[0]
        if self._dates.settle(times(first)):
            return
        for item in islice(records, _ROWS_TO_SETTLE_DATES):
            ahead.append(item)
            if self._dates.settle(times(item[1])):
                return
        raise FairstarsError(
            f"{self._report.unit} {number}: {', '.join(map(repr, filter(None, times(first))))} "
            "could have the day or the month first, and the rows after it do not show which: "
            "pass --date-format %d/%m/%Y or --date-format %m/%d/%Y"
        )


def _reason(error: InvalidEvent) -> str:
    """A check's complaint, worded so that all rows with the same fault are counted together."""
    problem, _, field = str(error).partition(" - at `$.")
    if field == "stars`":
        return "the stars are not from 1 to 5"
    if problem.endswith("2 MiB"):
        return "larger than the limit of 2 MiB"
    return f"`{field}: {problem}" if field else problem
