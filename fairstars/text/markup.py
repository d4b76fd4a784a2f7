"""Recognise HTML tags and entities. Each looks a bounded way ahead, so time stays linear."""

from html.entities import name2codepoint
from typing import Any

import numpy as np

from fairstars.text.compiled import step

NOTHING = -1  # what an inline tag stands for
_NEWLINE = ord("\n")
_MAX_NAME = 8
_MAX_TAG = 500

# Only known names count, so that "<3" and "<sigh>" stay text.
_BREAKS = "br p div li ul ol hr h1 h2 h3 h4 h5 h6 tr td table"
_INLINE = "a b i u em strong span font img sub sup small"


def _by_name(meanings: dict[str, int]) -> np.ndarray:
    """A row of sorted names, each packed into an integer, over a row of their meanings."""
    pairs = sorted((int.from_bytes(name.encode()), code) for name, code in meanings.items())
    return np.array(pairs, np.int64).T.copy()


_TAGS = _by_name(dict.fromkeys(_BREAKS.split(), _NEWLINE) | dict.fromkeys(_INLINE.split(), NOTHING))
_ENTITIES = _by_name(name2codepoint | {"apos": 39, "AMP": 38, "QUOT": 34, "LT": 60, "GT": 62})
# As in browsers, &#128; to &#159; mean what they do in Windows-1252.
_WINDOWS = np.array([ord(c) for c in bytes(range(128, 160)).decode("cp1252", "replace")])


@step
def read_tag(raw: np.ndarray, at: int) -> tuple[int, int]:
    """The character that the `<` at `at` stands for, and where the next one starts."""
    first = at + 2 if _byte(raw, at + 1) == ord("/") else at + 1
    name, end = _read_name(raw, first, 0x20)
    meaning = _look_up(_TAGS, name)
    if meaning == 0 or _byte(raw, end) not in (ord(" "), ord("/"), ord(">")):
        return ord("<"), at + 1
    # Words with no "=" are prose, as in "x <a few> y".
    prose = attributes = False
    for i in range(end, min(len(raw), at + _MAX_TAG)):
        if raw[i] == ord("<") or (raw[i] == ord(">") and prose and not attributes):
            break
        if raw[i] == ord(">"):
            return meaning, i + 1
        prose |= raw[i] != ord(" ") and raw[i] != ord("/")
        attributes |= raw[i] == ord("=")
    return ord("<"), at + 1


@step
def read_entity(raw: np.ndarray, at: int) -> tuple[int, int]:
    """The character that the `&` at `at` stands for, and where the next one starts."""
    if _byte(raw, at + 1) == ord("#"):
        code, end = _read_number(raw, at + 2)
    else:
        name, end = _read_name(raw, at + 1, 0)
        code = _look_up(_ENTITIES, name)
    if not 0 < code <= 0x10FFFF or _byte(raw, end) != ord(";"):
        return ord("&"), at + 1
    return (_WINDOWS[code - 128] if 128 <= code < 160 else code), end + 1


@step
def _byte(raw: np.ndarray, at: int) -> Any:
    return np.int64(raw[at]) if at < len(raw) else 0


@step
def _digit(byte: int) -> int:
    """The value of an ASCII letter or digit in base 36, and 36 for anything else."""
    if ord("0") <= byte <= ord("9"):
        return byte - ord("0")
    return (byte | 0x20) - ord("a") + 10 if ord("a") <= byte | 0x20 <= ord("z") else 36


@step
def _read_name(raw: np.ndarray, first: int, case_bit: int) -> tuple[int, int]:
    name, end = 0, first
    while end - first < _MAX_NAME and _digit(_byte(raw, end)) < 36:
        name = name << 8 | _byte(raw, end) | case_bit
        end += 1
    return name, end


@step
def _read_number(raw: np.ndarray, first: int) -> tuple[int, int]:
    base = 16 if _byte(raw, first) | 0x20 == ord("x") else 10
    number, end = 0, first + (base == 16)
    while end - first < _MAX_NAME and _digit(_byte(raw, end)) < base:
        number = number * base + _digit(_byte(raw, end))
        end += 1
    return number, end


@step
def _look_up(table: np.ndarray, name: int) -> int:
    low, high = 0, table.shape[1] - 1
    while low < high:
        middle = (low + high) // 2
        if table[0, middle] < name:
            low = middle + 1
        else:
            high = middle
    return table[1, low] if table[0, low] == name else 0
