"""Open a path or standard input as bytes, with progress, gzipped or not."""

import io
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib
from tqdm import tqdm

from fairstars.errors import FairstarsError

MAX_SPOOLED_BYTES = 2 * 1024**3
_BUFFER_BYTES = 256 * 1024
_NOT_READ = {
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive: unpack it, and give the file of reviews",
    rb"7z\xbc\xaf": "a 7z archive: unpack it, and give the file of reviews",
    rb"Rar!\x1a": "a RAR archive: unpack it, and give the file of reviews",
    rb"BZh\d1AY": "a bzip2 archive: unpack it, or pipe it in with `bzcat`",
    rb"\xfd7zXZ": "an xz archive: unpack it, or pipe it in with `xzcat`",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive: unpack it, or pipe it in with `zstdcat`",
    rb"\x1f\x8b": "gzipped twice: unpack it once",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file: save it as xlsx or CSV",
    rb"%PDF-": "a PDF, not a file of reviews",
    rb"SQLite format 3": "an SQLite database: export its reviews as CSV",
}


class _Metered(io.RawIOBase):
    """Moves a progress bar as a stream is read."""

    def __init__(self, stream: Any, bar: tqdm) -> None:
        self._stream = stream
        self._bar = bar

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto1(buffer)
        self._bar.update(count)
        return count


@contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """The content of a file. Within the block, a failure to read becomes a FairstarsError."""
    try:
        with ExitStack() as stack:
            source = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            size = None if path == "-" else Path(path).stat().st_size or None
            bar = tqdm(total=size, unit="B", unit_scale=True, leave=False, delay=1, disable=None)
            metered = _Metered(source, stack.enter_context(bar))
            stream: io.BufferedReader[Any] = io.BufferedReader(metered, _BUFFER_BYTES)
            if stream.peek().startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(igzip.open(stream), _BUFFER_BYTES)
            head = stream.peek()
            for magic, what in _NOT_READ.items():
                if re.match(magic, head):
                    raise FairstarsError(f"this is {what}")
            yield stream
    except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise FairstarsError(f"the gzip data is damaged or cut short: {error}") from None
    except OSError as error:
        raise FairstarsError(f"cannot read it: {error.strerror or error}") from None


@contextmanager
def seekable(path: str, stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """The same content for formats whose index is at the end: in place, or in a scratch file."""
    if path != "-" and Path(path).is_file() and isinstance(stream.raw, _Metered):
        with open(path, "rb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as copy:
        while chunk := stream.read(_BUFFER_BYTES):
            copy.write(chunk)
            if copy.tell() > MAX_SPOOLED_BYTES:
                raise FairstarsError(
                    "Parquet or xlsx that is piped or gzipped is limited to 2 GiB: "
                    "give the path of the plain file"
                )
        copy.seek(0)
        yield copy
