"""Wait out an outage. Only Unavailable is retried; any other error ends the worker."""

import asyncio
import itertools
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from fairstars.errors import Unavailable
from streams import metrics

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

_met_at = _logged_at = -1e9


def note_outage(cause: str) -> None:
    """For an outage that is waited out elsewhere, such as inside a Kafka client."""
    global _met_at, _logged_at
    metrics.RETRIES.inc()
    _met_at = time.monotonic()
    if _met_at - _logged_at > 15:
        _logged_at = _met_at
        log.warning("waiting out an outage", extra={"cause": cause})


def outage_met_at() -> float:
    """When this process last found a server unavailable, by the monotonic clock."""
    return _met_at


def _pauses() -> Iterator[float]:
    return itertools.chain((0.02, 0.1, 0.2, 0.5), itertools.repeat(1.0))


def _note(error: Unavailable, attempt: int) -> None:
    global _met_at
    metrics.RETRIES.inc()
    _met_at = time.monotonic()
    if attempt % 15 == 0:
        log.warning("waiting out an outage", extra={"cause": str(error)})


def persist(action: Callable[[], _Result], stopping: threading.Event) -> _Result:
    """Block until `action` succeeds. Gives up, with its error, once `stopping` is set."""
    for attempt, pause in enumerate(_pauses()):
        try:
            return action()
        except Unavailable as error:
            _note(error, attempt)
            if stopping.wait(pause):
                raise
    raise AssertionError("the pauses never end")


async def persist_async(action: Callable[[], Awaitable[_Result]]) -> _Result:
    """Wait until `action` succeeds."""
    for attempt, pause in enumerate(_pauses()):
        try:
            return await action()
        except Unavailable as error:
            _note(error, attempt)
            await asyncio.sleep(pause)
    raise AssertionError("the pauses never end")
