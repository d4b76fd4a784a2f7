"""Turn a file's records into checked events."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from fairstars.errors import FairstarsError, InvalidEvent
from fairstars.events import MAX_EVENT_BYTES, Review, decode_event
from fairstars.mapping.connect import UNCHANGED
from fairstars.mapping.rows import TIMES, RowReader, Unpublished, person
from fairstars.mapping.scales import OffScale, likelier_scale
from fairstars.mapping.statuses import UnclearStatus
from fairstars.mapping.values import Unreadable, read_id
from offline.reading.columns import Columns
from offline.reading.dates import AmbiguousDate, Dates
from offline.reading.identities import Read
from offline.reading.options import ReadOptions
from offline.reading.records import Record, Records
from offline.reading.report import Report

_MOST_AHEAD = 20_000  # rows held while the file has yet to show how they are to be read
_ROWS_TO_SEE_THE_SCALE = 200
# JSON takes at most six bytes for a character, so a shorter review is surely within the limit.
_SURELY_SMALL = MAX_EVENT_BYTES // 8


class Rows:
    """The events of one file. Rows that cannot be read are counted in the report."""

    def __init__(
        self, columns: Columns, options: ReadOptions, report: Report, *, need_business: bool
    ) -> None:
        self._columns, self._report, self._scale = columns, report, options.scale
        self._business = options.business or (None if need_business else "unknown")
        self._dates = Dates(options.date_format)
        self._reader = RowReader(options.scale, self._time, self._doubt)
        self._number, self._told_of_votes = 0, False
        self._off, self._fitting, self._only_ones = Counter[float](), 0, True
        # The business that each value of a spare column stands for, and rows that wait to learn it.
        self._aliases: dict[tuple[str, Any], Any] = {}
        self._waiting: list[tuple[int, Record]] | None = [] if need_business else None

    def read(self, records: Records) -> Iterator[Read]:
        """Holds back the first few, as a ten-point file's low marks would pass for stars."""
        held, rows, failure = list[Read](), self._all(records), None
        try:
            for row in rows:
                held.append(row)
                if len(held) >= (
                    _MOST_AHEAD if self._only_ones and self._fitting else _ROWS_TO_SEE_THE_SCALE
                ):
                    break
        except FairstarsError as error:
            failure = error
        self._check_scale()
        yield from held
        if failure:
            raise failure
        for count, row in enumerate(rows):
            if self._off and not count % _ROWS_TO_SEE_THE_SCALE:
                self._check_scale()
            yield row
        self._check_scale()

    def _check_scale(self) -> None:
        figures = self._off, self._fitting, self._only_ones
        if advice := likelier_scale(self._scale, *figures, stream=False):
            raise FairstarsError(f"in {self._columns.mapping['stars']!r}, {advice}")

    def _all(self, records: Records) -> Iterator[Read]:
        yield from self._rows(records)
        waiting, self._waiting = self._waiting, None
        yield from self._rows(iter(waiting or ()))

    def _rows(self, records: Records) -> Iterator[Read]:
        ahead: deque[Any] = deque()
        while item := ahead.popleft() if ahead else next(records, None):
            number, record = item
            if isinstance(record, Review):
                record.user_id, record.title = person(record.user_id), record.title or None
                self._fitting += 1
                self._only_ones &= record.stars == 1
                yield Read(number, record, record, True)
                continue
            self._number = number
            try:
                if row := self._row(number, record):
                    yield row
            except UnclearStatus as error:
                raise FairstarsError(f"{self._report.unit} {number}: {error}") from None
            except Unreadable as fault:
                if isinstance(fault, OffScale) and len(self._off) < 1000:
                    self._off[fault.mark] += 1
                self._report.skip(number, *fault.args)
            except InvalidEvent as error:
                self._report.skip(number, _reason(error))
            except AmbiguousDate:
                ahead.append(item)
                self._settle_dates(ahead, records)

    def _row(self, number: int, record: Record) -> Read | None:
        columns, given = self._columns, dict[str, Any]()
        mapping: Any = columns.mapping
        if "business_id" not in mapping:
            given["business_id"] = self._business
        elif columns.spare_businesses and not self._find_business(number, record, given):
            return None
        if not (has_id := read_id(record.get(mapping.get("review_id"))) is not None):
            given["review_id"] = "?"
        event = self._reader.event(record, mapping, columns.conditions, given)
        review: Any = event if isinstance(event, Review) else None
        if review:
            self._check(review, record)
        elif isinstance(event, Unpublished):
            self._report.leave_out(number)
            if not has_id:  # It removes what an earlier export gave the same derived id.
                review = self._reader.event(record, mapping, (), given)
        if not has_id:
            if not isinstance(review, Review):
                raise Unreadable("a delete or vote count with no review id")
            if "review_id" in mapping:
                self._doubt("no review id, so one is derived")
        return Read(number, event, review, has_id)

    def _check(self, review: Review, record: Record) -> None:
        if len(review.text or "") + len(review.title or "") > _SURELY_SMALL:
            decode_event(msgspec.json.encode(review))
        if review.text == UNCHANGED:
            review.text = None
            self._doubt("its text is a change stream's placeholder, and is left out")
        self._fitting += 1
        self._only_ones &= review.stars == 1
        if review.total_votes is None and not self._told_of_votes:
            mapping: Any = self._columns.mapping
            if "total_votes" not in mapping and record.get(name := mapping.get("helpful_votes")):
                self._told_of_votes = True
                self._report.say(
                    f"{name!r} counts useful votes with no total, so it is not a ratio and "
                    "helpfulness cannot be trained from it"
                )

    def _find_business(self, number: int, record: Record, given: Record) -> bool:
        """A row may name its product only by a handle, which another row gives the id of."""
        business = read_id(record.get(self._columns.mapping["business_id"]))
        name = self._columns.spare_businesses[0]
        if type(spare := record.get(name)) not in (str, int) or spare == "":
            return True
        if business is not None:
            if len(self._aliases) < _MOST_AHEAD * 10:
                self._aliases.setdefault((name, spare), business)
            return True
        waiting = self._waiting
        if (
            (name, spare) not in self._aliases
            and waiting is not None
            and len(waiting) < _MOST_AHEAD
        ):
            waiting.append((number, record))
            return False
        given["business_id"] = self._aliases.setdefault((name, spare), spare)
        self._doubt(f"no business id, so it is found by {name!r}")
        return True

    def _time(self, value: Any) -> float | None:
        try:
            return self._dates.read(value)
        except Unreadable as fault:
            self._doubt(*fault.args)
            return None

    def _doubt(self, reason: str, example: object = None) -> None:
        self._report.doubt(self._number, reason, example)

    def _settle_dates(self, ahead: deque[Any], records: Records) -> None:
        """Read ahead, into `ahead`, to a date that shows whether the day comes first."""

        def times(record: Any) -> list[Any]:
            names = [self._columns.mapping.get(field) for field in TIMES]
            return [record[name] for name in names if isinstance(record, dict) and name in record]

        number, first = ahead[0]
        if self._dates.settle(times(first)):
            return
        for item in islice(records, _MOST_AHEAD):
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
    if problem.endswith("2 MiB"):
        return "larger than the limit of 2 MiB"
    return f"`{field}: {problem}" if field else problem
