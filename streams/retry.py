"""Wait out an outage. Only Unavailable is retried; any other error ends the worker."""

import logging
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_when_event_set,
    wait_exponential,
)

from fairstars.errors import Unavailable
from streams import metrics

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

_met_at = _logged_at = -1e9


def note_outage(cause: str) -> None:
    """Count it, and log it now and then. A Kafka client waits out its own, and says so here."""
    global _met_at, _logged_at
    metrics.RETRIES.inc()
    _met_at = time.monotonic()
    if _met_at - _logged_at > 15:
        _logged_at = _met_at
        log.warning("waiting out an outage", extra={"cause": cause})


def outage_met_at() -> float:
    """When this process last found a server unavailable, by the monotonic clock."""
    return _met_at


def _note(attempt: RetryCallState) -> None:
    assert attempt.outcome
    note_outage(str(attempt.outcome.exception()))


_POLICY: dict[str, Any] = {
    "retry": retry_if_exception_type(Unavailable),
    "wait": wait_exponential(0.02, max=1, exp_base=3),
    "before_sleep": _note,
    "reraise": True,
}


def retry(action: Callable[[], _Result], stopping: threading.Event) -> _Result:
    """Block until `action` succeeds. Gives up, with its error, once `stopping` is set."""
    try:  # Most calls end here, and tenacity is slow to set up.
        return action()
    except Unavailable as error:
        note_outage(str(error))
    return Retrying(cast(Any, stopping.wait), stop_when_event_set(stopping), **_POLICY)(action)


async def retry_async(action: Callable[[], Awaitable[_Result]]) -> _Result:
    """Wait until `action`, a coroutine function, succeeds."""
    try:
        return await action()
    except Unavailable as error:
        note_outage(str(error))
    return await AsyncRetrying(**_POLICY)(action)
