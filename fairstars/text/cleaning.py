"""Rewrite a text so that one byte tells what it is part of.

Markup becomes the characters that it stands for. Typographic marks become ASCII, other letters
become lower case, emoji become their moods, and other symbols become spaces. Afterwards every byte
above 127 is part of a letter, and `'` and `_` occur only inside words.

Format 1 has no moods, and splits only Chinese and Japanese into characters.
"""

import unicodedata

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.emoji import MOODS, mood_of, read_emoticon
from fairstars.text.markup import NOTHING, read_entity, read_tag

GROWTH = 2  # a cleaned text has at most this many bytes for each raw one
JOINER = 0x1F  # stands between two tokens of one word

_SPACE, _APOSTROPHE = ord(" "), ord("'")
_PLAIN = np.array([32 <= byte < 127 and chr(byte) not in "<&'`_:;=" for byte in range(256)])
_PLAIN[ord("0") : ord("9") + 1] = False
_LOOKALIKES = {
    "'": "`\u00b4\u2018\u2019\u02bc\u0092",
    '"': "\u201c\u201d\u201e\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015",
    ".": "\u2026\u3002\u0964",
    ",": "\u3001\u060c",
    "?": "\u061f",
    "*": "\u2605\u2b50",
    " ": "_\u20e3" + "".join(map(chr, range(0xFE00, 0xFE10))),  # the rest are parts of emoji
}


def _folded_characters() -> np.ndarray:
    """What each character of Unicode's first plane is read as."""
    folded = np.full(0x10000, _SPACE, np.uint16)
    letters = [c for c in map(chr, range(128, 0x10000)) if unicodedata.category(c)[0] in "LM"]
    folded[list(map(ord, letters))] = [ord(letter.lower()[0]) for letter in letters]
    folded[33:127] = folded[0xFF01:0xFF5F] = range(33, 127)  # ASCII, and its full-width forms
    folded[0xFF3F] = _SPACE
    for plain, others in _LOOKALIKES.items():
        folded[list(map(ord, others))] = ord(plain)
    return folded


_FOLDED = _folded_characters()


@step
def clean(
    raw: np.ndarray, text: np.ndarray, origins: np.ndarray | None, format: int
) -> tuple[int, int]:
    """Write the cleaned `raw` to `text`. Return its bytes, and the characters less markup.

    `origins`, if given, gets the range of raw bytes behind each byte written.
    """
    at = written = characters = 0
    while at < len(raw):
        start, first = at, written
        while at < len(raw) and _PLAIN[raw[np.uint64(at)]]:
            text[np.uint64(written)] = raw[np.uint64(at)]
            at += 1
            written += 1
        characters += at - start
        if origins is not None:
            for i in range(at - start):
                origins[first + i, 0], origins[first + i, 1] = start + i, start + i + 1
        if at == len(raw):
            break
        start, first = at, written
        code, at = _read_character(raw, at, format)
        if code == NOTHING:
            continue
        if format > 1:
            code, end = read_emoticon(code, raw, at)
            characters, at = characters + end - at, end
        if code == _APOSTROPHE and not _inside_word(text, written, raw, at):
            code = _SPACE
        elif _is_digit(code):
            _join_number(text, written)
        characters += 1
        written = _write(code, text, written, format)
        if origins is not None:
            for i in range(first, written):
                origins[i, 0], origins[i, 1] = start, at
    return written, characters


@step
def _read_character(raw: np.ndarray, at: int, format: int) -> tuple[int, int]:
    """The folded character at `at`, and where the next one starts."""
    if raw[at] == ord("<"):
        code, end = read_tag(raw, at)
    elif raw[at] == ord("&"):
        code, end = read_entity(raw, at)
    else:
        code, end = _read_utf8(raw, at)
    if code == NOTHING:
        return code, end
    if format > 1 and mood_of(code):
        return mood_of(code), end
    return (_FOLDED[code] if code < 0x10000 else _SPACE), end


@step
def _read_utf8(raw: np.ndarray, at: int) -> tuple[int, int]:
    lead = raw[at] & 0xFF
    if lead < 0x80:
        return lead, at + 1
    extra = 1 + (lead >= 0xE0) + (lead >= 0xF0)
    code, end = lead & (0x3F >> extra), min(at + 1 + extra, len(raw))
    for i in range(at + 1, end):
        code = code << 6 | raw[i] & 0x3F
    return code, end


@step
def _write(code: int, text: np.ndarray, at: int, format: int) -> int:
    if code <= MOODS:
        text[at], text[at + 1], text[at + 2] = _SPACE, code, _SPACE
        return at + 3
    if code < 0x80:
        text[at] = code
        return at + 1
    if code < 0x800:
        text[at], text[at + 1] = 0xC0 | code >> 6, 0x80 | code & 0x3F
        return at + 2
    # Chinese and Japanese have no spaces, so each character stands as a word.
    apart = 0x3040 <= code < 0xA000
    # A Korean word carries its endings, and a Thai one is a whole clause: letters say more.
    joined = format > 1 and (0xAC00 <= code < 0xD7A4 or _is_southeast_asian(code))
    text[at] = JOINER if joined else _SPACE
    at += apart or (joined and at > 0 and _is_alphanumeric(text[at - 1]))
    text[at], text[at + 1] = 0xE0 | code >> 12, 0x80 | code >> 6 & 0x3F
    text[at + 2], text[at + 3] = 0x80 | code & 0x3F, JOINER if joined else _SPACE
    return at + 3 + (apart or joined)


@step
def _is_southeast_asian(code: int) -> bool:
    """Thai, Lao, Burmese or Khmer."""
    return 0xE00 <= code < 0xF00 or 0x1000 <= code < 0x10A0 or 0x1780 <= code < 0x1800


@step
def _is_digit(code: int) -> bool:
    return ord("0") <= code <= ord("9")


@step
def _is_alphanumeric(code: int) -> bool:
    return code >= 0x80 or ord("a") <= code | 0x20 <= ord("z") or _is_digit(code)


@step
def _inside_word(text: np.ndarray, written: int, raw: np.ndarray, at: int) -> bool:
    if written == 0 or at == len(raw) or not _is_alphanumeric(text[written - 1]):
        return False
    return _is_alphanumeric(_read_character(raw, at, 1)[0])


@step
def _join_number(text: np.ndarray, written: int) -> None:
    """Before a digit is written: "3.5" and "1,000" are one word, and end no sentence."""
    if written < 2 or not _is_digit(text[written - 2]):
        return
    if text[written - 1] == ord(".") or text[written - 1] == ord(","):
        text[written - 1] = ord("_")
