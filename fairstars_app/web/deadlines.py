"""Drop a request that stalls on its way in. Uvicorn would wait for it for ever."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from fairstars_app.web.problems import problem

SILENT_SECONDS = 10.0
# For a client that sends a byte now and then.
REQUEST_SECONDS = 60.0


class DeadlineProtocol(H11Protocol):
    """The clock runs while headers or a body are awaited, and never while an answer is made."""

    _timer: asyncio.TimerHandle | None = None
    _due = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._await_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._set_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._set_timer()

    def _await_request(self) -> None:
        self._due = self.loop.time() + REQUEST_SECONDS
        self._set_timer()

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not self.transport.is_closing():
            seconds = min(SILENT_SECONDS, self._due - self.loop.time())
            if seconds > 0:
                self._timer = self.loop.call_later(seconds, self._drop)
            else:
                self._drop()

    def _drop(self) -> None:
        state, (unparsed, _) = self.conn.our_state, self.conn.trailing_data
        # A browser would take an answer on its spare connection for that of its next request.
        if state is h11.SEND_RESPONSE or (state is h11.IDLE and unparsed):
            body = bytes(problem(408, "the request took too long to arrive").body)
            self.transport.write(
                b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\n"
                b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b"
                % (len(body), body)
            )
        self.transport.close()
