"""Each kernel has one signature, which its annotations give."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_type_hints

import numba
import numpy as np
from numba.extending import register_jitable

from fairstars.store.layout import Layout
from fairstars.text.compiled import exact_kernel

_Function = TypeVar("_Function", bound=Callable[..., Any])
KERNELS: list[Any] = []


def of(kind: Any, dimensions: int = 1) -> np.ndarray:
    """Annotates a contiguous array that can be written to, of a dtype or a Layout."""
    return np.empty((0,) * dimensions, kind.dtype if isinstance(kind, Layout) else kind)


Bytes = Annotated[np.ndarray, of(np.uint8)]
Numbers = Annotated[np.ndarray, of(np.int64)]
Mask = Annotated[np.ndarray, of(bool)]
Records = Annotated[np.ndarray, of(np.uint8, 2)]  # of any layout, each as its bytes

# Parts of kernels. Numba lets only one that counts references return a slice, though a kernel's
# arrays have none to count.
step = register_jitable(_nrt=False, forceinline=True)
slicing_step = register_jitable(_nrt=True, forceinline=True)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It allocates nothing, and writes to its arguments."""
    KERNELS.append(compiled := exact_kernel(function))
    return compiled


def signature(compiled: Any) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, _examples(compiled.py_func)))


def _examples(annotated: Any) -> list[Any]:
    hints = get_type_hints(annotated, include_extras=True)
    hints.pop("return", None)
    return [
        hint.__metadata__[0]
        if hasattr(hint, "__metadata__")
        else hint(*_examples(hint) if issubclass(hint, tuple) else ())
        for hint in hints.values()
    ]
