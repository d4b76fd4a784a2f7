"""Escape control characters, so that a user's text cannot drive a terminal."""

import re

_C1_IN_UTF8 = re.compile(rb"\xc2[\x80-\x9f]")


def printable(text: str) -> str:
    """One line, with Python's escape for each character that does not print."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def printable_lines(text: str) -> str:
    """For a message whose line breaks and tabs are its own."""
    return re.sub(r"[^\n\t]+", lambda found: printable(found[0]), text)


def printable_json(encoded: bytes) -> bytes:
    """The same values, with DEL and C1 escaped. JSON's encoders escape C0 alone."""
    # Looking for one byte is far quicker than the pattern, and most output lacks it.
    if b"\xc2" in encoded:
        encoded = _C1_IN_UTF8.sub(lambda found: b"\\u%04x" % found[0][1], encoded)
    return encoded.replace(b"\x7f", b"\\u007f")
