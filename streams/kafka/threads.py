"""Make a Kafka client's blocking calls from an event loop."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class ClientThread:
    """Runs calls one at a time. Unlike an executor's, it cannot hold up an exit in an outage."""

    def __init__(self, name: str) -> None:
        self._calls: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def _work(self) -> None:
        while call := self._calls.get():
            call()

    async def run(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        future = Future[_Result]()

        def settle() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call(*arguments))
                except Exception as error:
                    future.set_exception(error)

        self._calls.put(settle)
        return await asyncio.wrap_future(future)

    def close(self, last_call: Callable[[], object] | None = None) -> None:
        """End the thread after the calls that wait, without waiting for that."""
        self._calls.put(last_call)
        self._calls.put(None)
