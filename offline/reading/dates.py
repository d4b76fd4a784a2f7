"""Read dates as files spell them, and never guess whether 01/02 is in January."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fairstars.errors import InvalidEvent
from fairstars.events import epoch_seconds
from fairstars.mapping.values import BLANKS, NUMBER, Unreadable

_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d),?(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[/.](\d\d?)[/.](\d\d?)(?!\d)(.*)")
_AMAZON = re.compile(r"(\d\d?) (\d\d?), (\d{4})")
_NUMBER = re.compile(NUMBER)
_CLOCK = re.compile(r" (\d\d?):(\d\d)(:\d\d)?(?: ?([AaPp])[Mm])?")
# Spreadsheets count days from 1899. As epoch seconds, these would all be 1 January 1970.
_SPREADSHEET_1970, _SPREADSHEET_2100 = 25_569, 73_051
_UNREADABLE = "the date cannot be read, and is left out"


class AmbiguousDate(Exception):
    """The date reads both ways, and the file has not yet shown which it uses."""


class Dates:
    """The dates of one file, which all have the day first or all the month."""

    def __init__(self, date_format: str | None) -> None:
        self._format = date_format
        self._day_first: bool | None = None
        if date_format and (order := re.findall("%-?([dm])", date_format)) and len(order) > 1:
            self._day_first = order[0] == "d"
        self._spelled = lru_cache(maxsize=8192)(self._parse)

    def read(self, value: Any) -> float | None:
        """Epoch seconds. Raises Unreadable or AmbiguousDate."""
        try:
            if type(value) is str and len(value) < 100:
                return self._spelled(value)
            if type(value) in (int, float, Decimal):
                return None if value != value else epoch_seconds(float(value), "date")
        except (InvalidEvent, ValueError, OverflowError):
            pass
        raise Unreadable(_UNREADABLE, value)

    def settle(self, values: Iterable[Any]) -> bool:
        """Look for a date that reads only one way. Returns whether the order is now known."""
        for value in values:
            with suppress(AmbiguousDate, Unreadable):
                self.read(value)
        return self._day_first is not None

    def _parse(self, text: str) -> float | None:
        text = text.strip()
        if self._format:
            with suppress(ValueError):
                text = datetime.strptime(text, self._format).isoformat()
        if text[4:5] == "-" and text[:4].isdigit():
            if text.endswith((" UTC", " GMT")):
                text = text[:-4] + "Z" * (":" in text)
        elif _NUMBER.fullmatch(text):
            return _from_number(text)
        elif text.lower() in BLANKS:
            return None
        else:
            text = self._in_iso_order(text)
        try:
            return epoch_seconds(text, "date")
        except InvalidEvent:
            return epoch_seconds(_in_words(text).isoformat(), "date")

    def _in_iso_order(self, text: str) -> str:
        if match := _YEAR_LAST.fullmatch(text):
            first, _, second, year, rest = match.groups()
            day, month = self._day_and_month(int(first), int(second))
            if len(year) == 2:
                year = ("20" if year < "70" else "19") + year
            return f"{year}-{month:02}-{day:02}{_in_24_hours(rest)}"
        if match := _YEAR_FIRST.fullmatch(text):
            return f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{_in_24_hours(match[4])}"
        if match := _AMAZON.fullmatch(text):
            return f"{match[3]}-{match[1]:0>2}-{match[2]:0>2}"
        return text

    def _day_and_month(self, first: int, second: int) -> tuple[int, int]:
        if not (1 <= min(first, second) <= 12 and max(first, second) <= 31):
            raise ValueError
        if self._day_first is None and first != second:
            if max(first, second) <= 12:
                raise AmbiguousDate
            self._day_first = first > 12
        day, month = (first, second) if self._day_first else (second, first)
        if month > 12:
            raise Unreadable("the day and month are not in the file's order; the date is left out")
        return day, month


def _in_24_hours(clock: str) -> str:
    if not (match := _CLOCK.fullmatch(clock)):
        return clock
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + 12 * (match[4] in "Pp")
    return f" {hour:02}:{match[2]}{match[3] or ''}"


def _from_number(text: str) -> float:
    number = float(text.replace(",", "."))
    if _SPREADSHEET_1970 <= number < _SPREADSHEET_2100:
        return float(round((number - _SPREADSHEET_1970) * 86_400))
    if len(text) == 4 and 1970 <= number < 2200:
        return epoch_seconds(f"{text}-01-01", "date")
    if len(text) in (8, 14) and text.startswith(("19", "20")):
        with suppress(InvalidEvent):
            return epoch_seconds(f"{text[:8]}T{text[8:] or '00'}", "date")
    return epoch_seconds(number, "date")


def _in_words(text: str) -> datetime:
    """Read dates such as "July 4, 2024", slowly."""
    from dateutil import parser

    # dateutil would guess the order of bare numbers.
    if not re.search(r"^\d{4}-|[A-Za-z]{3}", text) or _YEAR_LAST.search(text.partition(" ")[2]):
        raise ValueError
    # It would also take GMT+2 for two hours behind, as POSIX does and no export.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([^()]*\)$", " ", text)
    # A missing year then falls outside the years allowed, rather than becoming this one.
    return parser.parse(text, default=datetime(1, 1, 1), tzinfos=_offset)


def _offset(zone: str | None, seconds: int | None) -> int:
    # Names such as CST and IST stand for several zones.
    if zone and seconds is None:
        raise ValueError
    return seconds or 0
