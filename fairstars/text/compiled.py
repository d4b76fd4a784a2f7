"""How kernels are compiled and cached."""

import functools
import hashlib
import logging
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent.parent
# Reordering sums lets them be vectorised. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}

log = logging.getLogger(__name__)


def step(function: _Function) -> _Function:
    """Compile a part of a kernel. It cannot allocate, which spares it reference counting."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def allocating_step(function: _Function) -> _Function:
    """Compile a part of a kernel that makes arrays."""
    return _compile(function, _nrt=True, no_cpython_wrapper=True)


def kernel(function: _Function) -> _Function:
    """Compile a function of the models that Python calls."""
    return _cached(function, ("text/*.py", "text/*.npy", "model/*.py"))


def exact_kernel(function: _Function) -> _Function:
    """Compile a function of the store. Its arithmetic gives what plain Python's does."""
    shared = "formula.py", "versions.py", "votes.py", "store/keys.py", "store/layout.py"
    sources = *shared, "store/scores.py", "store/writing/kernels/*.py"
    return _cached(function, sources, fastmath=False, _nrt=False)


def _cached(function: _Function, sources: tuple[str, ...], **options: Any) -> _Function:
    """Compile a kernel, and cache it on disk for as long as `sources` stay the same.

    The cache is in the first of these that is writable: NUMBA_CACHE_DIR, the source's folder,
    the user's cache folder, a private temporary folder.
    """
    # Numba notices a change only in the kernel's own file, not in the steps that it calls.
    function.__qualname__ += f"_{_source_digest(sources)}"
    with suppress(RuntimeError):
        return _compile(function, cache=True, **options)
    config: Any = numba.config
    chosen, config.CACHE_DIR = config.CACHE_DIR, _private_folder()
    try:
        return _compile(function, cache=bool(config.CACHE_DIR), **options)
    finally:
        config.CACHE_DIR = chosen


def _compile(function: _Function, **options: Any) -> _Function:
    return cast(_Function, numba.njit(function, **_OPTIONS | options))


@functools.cache
def _source_digest(sources: tuple[str, ...]) -> str:
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    for pattern in sources:
        for path in sorted(_PACKAGE.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


@functools.cache
def _private_folder() -> str:
    """Cached code is run as it is found, so nobody else may be able to write there."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"fairstars-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
            return str(folder)
    log.warning(
        "no folder can hold compiled code, so every start compiles it again: "
        "set NUMBA_CACHE_DIR to a writable folder"
    )
    return ""
