"""How kernels are compiled and cached."""

import functools
import hashlib
import logging
from collections.abc import Callable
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
    """Compile a function that Python calls, and cache it on disk.

    Numba caches beside the source, or in the user's cache folder if that is read-only.
    """
    # Numba notices a change only in the kernel's own file, not in the steps that it calls.
    function.__qualname__ += f"_{_source_digest()}"
    try:
        return _compile(function, cache=True)
    except RuntimeError:
        _warn_uncached()
        return _compile(function)


def _compile(function: _Function, **options: Any) -> _Function:
    return cast(_Function, numba.njit(function, **_OPTIONS, **options))


@functools.cache
def _source_digest() -> str:
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    for pattern in ("text/*.py", "text/*.npy", "model/*.py"):
        for path in sorted(_PACKAGE.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


@functools.cache
def _warn_uncached() -> None:
    log.warning(
        "no folder can hold compiled code, so every start compiles it again: "
        "set NUMBA_CACHE_DIR to a writable folder"
    )
