"""Name a full disk. A server on one dies or hangs, and cannot even log why."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairstars.errors import FairstarsError

# A write that fails may leave a little free.
_LEAST_BYTES = 4_000_000


def require_space(folder: Path) -> None:
    """Raise FairstarsError if the disk is full. `folder` need not exist."""
    disk = os.statvfs(next(path for path in (folder, *folder.parents) if os.path.exists(path)))
    free = disk.f_bavail * disk.f_frsize
    # Some file systems count no blocks or no files.
    if disk.f_blocks and free < _LEAST_BYTES:
        cause = f"{free / 1e6:.1f} MB free"
    elif disk.f_files and not disk.f_favail:
        cause = "no inode free"
    else:
        return
    raise FairstarsError(
        f"the disk that holds {folder} is full ({cause}): make room, and try again"
    )


@contextmanager
def needing_space(folder: Path) -> Iterator[None]:
    """Refuse to begin on a full disk, and blame one for whatever fails once it has filled."""
    require_space(folder)
    try:
        yield
    except (FairstarsError, OSError):
        require_space(folder)
        raise
