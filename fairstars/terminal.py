"""Escape control characters, so that a user's text cannot drive a terminal."""

import re

# JSON's encoders escape C0 alone. In UTF-8, these bytes can only be DEL and C1.
_RAW_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def printable(text: str) -> str:
    """One line, with Python's escape for each character that does not print."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def printable_lines(text: str) -> str:
    """For a message whose line breaks and tabs are its own."""
    return re.sub(r"[^\n\t]+", lambda found: printable(found[0]), text)


def printable_json(encoded: bytes) -> bytes:
    """The same values, with no raw control character in any string."""
    # Looking for one byte is far quicker than the pattern, and most output has neither.
    if b"\xc2" not in encoded and b"\x7f" not in encoded:
        return encoded
    return _RAW_CONTROL.sub(lambda found: b"\\u%04x" % found[0][-1], encoded)
