"""Read a request's JSON, within limits on its size and on all that are arriving."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MAX_BODY_BYTES = 1024 * 1024
MAX_ARRIVING_BYTES = 64 * MAX_BODY_BYTES
# A body of this size is let in even when stalled uploads have taken all the room.
SMALL_BODY_BYTES = 32 * 1024
_Body = TypeVar("_Body")

_arriving_bytes = 0


def body_of(kind: type[_Body]) -> Callable[[Request], Awaitable[_Body]]:
    """A dependency that gives the request's JSON as a `kind`."""

    async def read(request: Request) -> _Body:
        try:
            return msgspec.json.decode(await _bounded(request), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HTTPException(422, f"the body is not valid: {error!s:.200}") from None
        except ClientDisconnect:
            raise HTTPException(400, "the body was cut short") from None

    return read


async def _bounded(request: Request) -> bytes:
    global _arriving_bytes
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _arriving_bytes += len(chunk)
            _check_size(len(body))
            if len(body) > SMALL_BODY_BYTES and _arriving_bytes > MAX_ARRIVING_BYTES:
                raise HTTPException(
                    503, "too many large bodies are arriving at once", {"Retry-After": "10"}
                )
        return bytes(body)
    finally:
        _arriving_bytes -= len(body)
        body.clear()  # An error's traceback would keep it until the next garbage collection.


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"a body may have at most {MAX_BODY_BYTES:,} bytes")
