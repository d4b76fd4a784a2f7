"""Every failure is a status and `{"detail": "the cause"}`."""

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from fairstars.errors import FairstarsError


class Problem(msgspec.Struct):
    """Why a request failed."""

    detail: str


def problem(status: int, detail: str) -> Response:
    return Response(msgspec.json.encode(Problem(detail)), status, media_type="application/json")


def answer_problems(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def bad_input(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return problem(422, f"`{first['loc'][1]}`: {first['msg']}")

    # Input is checked before it reaches the client, so what the client raises is a server's fault.
    @app.exception_handler(FairstarsError)
    async def outage(_: Request, error: FairstarsError) -> Response:
        return problem(503, str(error))
