"""The socket, and the HTTP server on it."""

import os
import socket

import uvicorn
from starlette.types import ASGIApp

from fairstars.errors import FairstarsError
from fairstars_app.web.deadlines import DeadlineProtocol


def listen(host: str, port: int) -> socket.socket:
    """Take the port before the model loads, so that a clash shows at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise FairstarsError(
            f"cannot listen on {host}:{port}: {reason}. Choose another --host or --port"
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: ASGIApp) -> uvicorn.Server:
    # An access log would hold users' ids, and a line a second for each open page.
    config = uvicorn.Config(
        app,
        http=DeadlineProtocol,
        access_log=False,
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
