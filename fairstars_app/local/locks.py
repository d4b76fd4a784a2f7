"""File locks. The system drops one when its holder dies, so none is ever stale."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fairstars.errors import FairstarsError


@contextmanager
def locked(path: Path) -> Iterator[TextIO]:
    """Wait for the lock and give the open file. A child that inherits the file keeps the lock."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a")
    except OSError as error:
        raise FairstarsError(f"cannot write to {path.parent}: {error.strerror}") from None
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def read_if_locked(path: Path) -> str:
    """The file's text while a live process holds its lock, and "" otherwise."""
    if not path.exists():
        return ""
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return ""
