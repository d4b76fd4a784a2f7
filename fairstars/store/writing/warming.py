"""Compile the store's kernels, or read them from their cache, before the first review waits."""

import fairstars.store.writing.steps  # noqa: F401 (It brings every kernel.)
from fairstars.store.writing.kernels.compiling import KERNELS, signature
from fairstars.text.fingerprint import fingerprints


def warm_up() -> None:
    fingerprints([])
    for kernel in KERNELS:
        kernel.compile(signature(kernel))
