"""An answer that is costly to find, and so is found once for all who ask."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

_Answer = TypeVar("_Answer")


class Shared(Generic[_Answer]):
    """One `find` runs at a time, on a thread that no request can hold. Its failure is not kept.

    `kept_for` gives the seconds for which an answer stands, from those that it took.
    """

    def __init__(self, find: Callable[[], _Answer], kept_for: Callable[[float], float]) -> None:
        self._find, self._kept_for = find, kept_for
        self._finding: asyncio.Task[_Answer] | None = None
        self._expires = float("-inf")

    async def answer(self, timeout: float | None = None) -> _Answer:
        """Raises what `find` raises, or TimeoutError, after which `find` goes on."""
        if self._finding is None or (self._finding.done() and time.monotonic() >= self._expires):
            self._finding = asyncio.create_task(asyncio.to_thread(self._timed))
        return await asyncio.wait_for(asyncio.shield(self._finding), timeout)

    def _timed(self) -> _Answer:
        began = time.monotonic()
        answer = self._find()
        ended = time.monotonic()
        self._expires = ended + self._kept_for(ended - began)
        return answer
