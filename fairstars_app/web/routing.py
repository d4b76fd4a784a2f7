"""FastAPI routes that speak msgspec, so that the client's own types are the API's schemas."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from fairstars.terminal import printable_json
from fairstars_app.web.problems import Problem

MAX_BODY_BYTES = 1024 * 1024
MAX_ARRIVING_BYTES = 64 * MAX_BODY_BYTES
# A body of this size is let in even when stalled uploads have taken all the room.
SMALL_BODY_BYTES = 32 * 1024
_REFERENCE = "#/components/schemas/{name}"
_Body = TypeVar("_Body")
_Endpoint = Callable[..., Any]

_arriving_bytes = 0


class Routes:
    """An endpoint's return annotation is its schema. `schemas` gathers the types referred to."""

    def __init__(self) -> None:
        self.router = APIRouter()
        self.schemas: dict[str, Any] = {}

    def get(self, path: str) -> Callable[[_Endpoint], None]:
        return functools.partial(self._add, "GET", path, None)

    def post(self, path: str, body: type) -> Callable[[_Endpoint], None]:
        request = {"required": True, **self._described("At most 1 MiB.", body)}
        return functools.partial(self._add, "POST", path, {"requestBody": request})

    def _add(
        self, method: str, path: str, extra: dict[str, Any] | None, endpoint: _Endpoint
    ) -> None:
        call = endpoint
        if not inspect.iscoroutinefunction(endpoint):
            call = functools.partial(run_in_threadpool, endpoint)

        async def answer(**arguments: Any) -> Response:
            body = printable_json(msgspec.json.encode(await call(**arguments)))
            return Response(body, media_type="application/json")

        signature = answer.__signature__ = inspect.signature(endpoint)  # type: ignore[attr-defined]
        self.router.add_api_route(
            path,
            answer,
            methods=[method],
            name=endpoint.__name__,
            operation_id=endpoint.__name__,
            description=inspect.getdoc(endpoint),
            response_class=Response,
            response_model=None,
            responses={
                200: self._described("The answer.", signature.return_annotation),
                "4XX": self._described("The request is refused.", Problem),
                503: self._described("A server that this needs is down or refuses.", Problem),
            },
            openapi_extra=extra,
        )

    def _described(self, description: str, kind: Any) -> dict[str, Any]:
        [schema], named = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
        self.schemas |= named
        return {"description": description, "content": {"application/json": {"schema": schema}}}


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
