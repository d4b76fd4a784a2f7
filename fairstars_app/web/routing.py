"""FastAPI routes that speak msgspec, so that the client's own types are the API's schemas."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from fairstars.terminal import printable_json
from fairstars_app import rounding
from fairstars_app.web.problems import Problem

_REFERENCE = "#/components/schemas/{name}"
_Endpoint = Callable[..., Any]
_ROUNDED = inspect.Parameter(
    "rounded",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, Query(description="Round figures as the commands print them.")],
)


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

        async def answer(rounded: bool, **arguments: Any) -> Response:
            found = await call(**arguments)
            body = msgspec.json.encode(rounding.rounded(found) if rounded else found)
            return Response(printable_json(body), media_type="application/json")

        signature = inspect.signature(endpoint)
        parameters = [*signature.parameters.values(), _ROUNDED]
        answer.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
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
