"""Read ids, stars, votes and flags as files spell them. The limits are in fairstars.events."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fairstars.errors import InvalidEvent

BLANKS = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "\\n"})
NUMBER = r"\d+(?:[.,]\d+)?(?:[eE][+-]?\d\d?)?"
_STARS = re.compile(rf"(-?{NUMBER})(?: ?(?:/|of|out of) ?(\d+)(?:[.,]0)?)?(?: ?(?:stars?|★))?")
_STAR_WORDS = {"one": 1.0, "two": 2.0, "three": 3.0, "four": 4.0, "five": 5.0}
_PAIR = re.compile(r"[\[(] *(\d+)[,; ]+(\d+) *[\])]|(\d+) *(?:/|of) *(\d+)")
_COUNT = re.compile(r"(\d{1,3}(?:[,. '\u00a0\u202f]\d{3})+|\d+)(?:[.,]0{1,2})?")
_TRUE = frozenset({"true", "t", "yes", "y", "1"})
_FALSE = frozenset({"false", "f", "no", "n", "0"})


class Unreadable(InvalidEvent):
    """A row that cannot become an event. Its arguments are a reason and perhaps the value."""

    def __str__(self) -> str:
        return ": ".join([self.args[0], *(f"{value!r:.60}" for value in self.args[1:] if value)])


def id_in_cell(text: str) -> str:
    """An id without what spreadsheets and data frames do to it. In JSON, an id is exact."""
    text = text.strip()
    if text.isalnum():
        return text
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]  # How exports keep a spreadsheet from dropping leading zeros.
    if text.endswith(".0") and text[:-2].isdigit():
        return text[:-2]
    if "E+" in text and re.fullmatch(r"\d([.,]\d+)?E\+\d+", text):
        raise Unreadable("a spreadsheet has rounded an id", text)
    return text


def read_id(value: Any) -> Any:
    if type(value) is str:
        return value or None
    if isinstance(value, float | Decimal):
        # A column of whole numbers turns into floats in a data frame once it has a gap.
        if value != value:
            return None
        if -(2**53) < value < 2**53 and value == int(value):
            return int(value)
    return value


def read_mark(value: Any, top: float) -> float:
    """A rating as a number, on a scale that ends at `top`."""
    if type(value) is str:
        value = _spelled_mark(value[:60], top)
    elif isinstance(value, Decimal):
        value = float(value)
    if value is None or value != value:
        raise Unreadable("no stars")
    if type(value) not in (int, float):
        raise Unreadable("the stars need --scale or are not a number", value)
    return value


@lru_cache(maxsize=1024)
def _spelled_mark(text: str, top: float) -> float | str | None:
    word = unicodedata.normalize("NFKC", text).strip().lower()
    if (match := _STARS.fullmatch(word)) and float(match[2] or top) == top:
        return float(match[1].replace(",", "."))
    if re.fullmatch("[★⭐\ufe0f]+☆*", word):
        return float(word.count("★") + word.count("⭐"))
    return None if word in BLANKS else _STAR_WORDS.get(re.sub(" stars?$", "", word), text)


def read_votes(value: Any) -> tuple[Any, Any]:
    """A count with None, or a count with its total. Raises Unreadable."""
    if type(value) is str:
        return _spelled_votes(value[:40])
    if value is None or type(value) is int:
        return value, None
    if isinstance(value, float | Decimal):
        return (None if value != value else float(value)), None
    if type(value) is list and len(value) == 2 and list not in map(type, value):
        return read_votes(value[0])[0], read_votes(value[1])[0]
    raise Unreadable("the votes cannot be read, and are left out", value)


@lru_cache(maxsize=4096)
def _spelled_votes(text: str) -> tuple[int | None, int | None]:
    text = text.strip()
    if text.lower() in BLANKS:
        return None, None
    if pair := _PAIR.fullmatch(text):
        return int(pair[1] or pair[3]), int(pair[2] or pair[4])
    if count := _COUNT.fullmatch(text):
        # Votes are whole, so 1,024 and 1.024 can only be a thousand and more.
        return int(re.sub(r"\D", "", count[1])), None
    if re.fullmatch(NUMBER, text):
        return round(float(text.replace(",", "."))), None
    raise Unreadable("the votes cannot be read, and are left out", text)


def word_of(value: Any) -> str:
    """One spelling for each value: a flag is true or false, and a blank is empty."""
    word = str(value).strip().lower()
    if word.endswith(".0"):
        word = word[:-2]
    return (
        "true" if word in _TRUE else "false" if word in _FALSE else "" if word in BLANKS else word
    )


def read_flag(value: Any) -> bool:
    if (word := word_of(value)) not in ("true", "false", ""):
        raise Unreadable("a flag is neither true nor false", value)
    return word == "true"


def read_text(value: Any) -> Any:
    if type(value) is str:
        return value or None
    if isinstance(value, int | float | Decimal):
        return None if value != value else str(value)
    return value
