"""A file's text, with its beginning at hand to tell the format by."""

import codecs
import io
from collections.abc import Iterator
from contextvars import ContextVar

from fairstars.errors import FairstarsError
from offline.reading.report import Report

MAX_LINE_CHARACTERS = 16 * 1024 * 1024
_HEAD_CHARACTERS = 64 * 1024

# A codec's error handler is global, and files may be read side by side.
_decoding: ContextVar[Report] = ContextVar("decoding")


def _replace_and_count(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    _decoding.get().stray_bytes += error.end - error.start
    return "\ufffd", error.end


codecs.register_error("fairstars.count", _replace_and_count)


class Text:
    """Decoded text, with every line ending as a newline. It can be read through once."""

    def __init__(self, stream: io.BufferedReader, encoding: str, report: Report) -> None:
        self._report = report
        if stream.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        try:
            self._stream = io.TextIOWrapper(stream, encoding, "fairstars.count")
        except LookupError:
            raise FairstarsError(f"--encoding: there is no text encoding {encoding!r}") from None
        _decoding.set(report)
        try:
            self.head = self._stream.readline(_HEAD_CHARACTERS).lstrip("\ufeff")
            # One line is enough to know JSON lines, so that a slow pipe is not kept waiting.
            if not (self.head.startswith("{") and self.head.endswith("}\n")):
                self.head += self._stream.read(_HEAD_CHARACTERS)
        except UnicodeError as error:
            raise FairstarsError(f"--encoding {encoding} does not fit: {error}") from None
        if self.head.count("\0", 0, 100) > 3:
            raise FairstarsError(
                f"this is not {encoding} text; if it is UTF-16, pass --encoding utf-16-le"
            )

    def lines(self) -> Iterator[str]:
        readline, report, decoding = self._stream.readline, self._report, _decoding.set
        *whole, begun = self.head.split("\n")
        yield from (line + "\n" for line in whole)
        number = len(whole)
        while True:
            decoding(report)
            line, begun = begun + readline(MAX_LINE_CHARACTERS + 1), ""
            if not line:
                return
            number += 1
            if len(line) > MAX_LINE_CHARACTERS:
                raise FairstarsError(f"line {number:,} is longer than the limit of 16 MiB")
            yield line

    def chunks(self) -> Iterator[str]:
        chunk = self.head
        while chunk:
            yield chunk
            _decoding.set(self._report)
            chunk = self._stream.read(_HEAD_CHARACTERS)
