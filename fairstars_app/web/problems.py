"""Every failure is a status and `{"detail": "the cause"}`."""

from collections.abc import Mapping

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from fairstars.errors import FairstarsError
from fairstars.terminal import printable_json


class Problem(msgspec.Struct):
    """Why a request failed."""

    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = printable_json(msgspec.json.encode(Problem(detail)))
    return Response(body, status, headers, "application/json")


def answer_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refusal(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def bad_input(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return problem(422, f"`{first['loc'][1]}`: {first['msg']}")

    # Input is checked before it reaches the client, so what the client raises is a server's fault.
    @app.exception_handler(FairstarsError)
    async def outage(_: Request, error: FairstarsError) -> Response:
        return problem(503, str(error))
