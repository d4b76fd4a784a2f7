"""Ids, pages and filters, as requests give them.

An id is never part of a path, where browsers and proxies would rewrite `..` and `%2F`.
"""

from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Query, Request
from msgspec import Meta, Struct
from pydantic import Field, StringConstraints

from fairstars.events import MAX_ID_CHARACTERS
from fairstars.store.queries import MAX_DEPTH, MAX_LIMIT
from fairstars_app.web.bodies import body_of

_Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS)]
_PostedName = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARACTERS)] | int


class IdList(Struct, forbid_unknown_fields=True):
    """An integer is read as its digits."""

    ids: Annotated[list[_PostedName], Meta(max_length=1000)]


class Rows(NamedTuple):
    limit: int
    offset: int


async def _rows(
    limit: Annotated[int, Query(ge=1, le=MAX_DEPTH, description="Rows to return.")] = 10,
    offset: Annotated[int, Query(ge=0, lt=MAX_DEPTH, description="Rows to skip.")] = 0,
) -> Rows:
    if limit + offset > MAX_DEPTH:
        raise HTTPException(422, f"`limit` plus `offset` may be at most {MAX_DEPTH}")
    return Rows(limit, offset)


async def _optional_rows(
    limit: Annotated[int, Query(ge=0, le=MAX_DEPTH, description="Rows to return.")] = 0,
    offset: Annotated[int, Query(ge=0, lt=MAX_DEPTH, description="Rows to skip.")] = 0,
) -> Rows:
    return await _rows(limit, offset)


async def _deep_rows(
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT, description="Rows to return.")] = 10,
    offset: Annotated[int, Query(ge=0, description="Rows to skip.")] = 0,
) -> Rows:
    return Rows(limit, offset)


async def refuse_unknown(request: Request) -> None:
    """A dependency. To ignore a filter, or one of two values, would answer another question."""
    if not (given := request.query_params):
        return
    route = request.app.openapi()["paths"].get(request.scope["path"], {})
    described = route.get(request.method.lower(), {}).get("parameters", ())
    known = {each["name"]: each["schema"] for each in described}
    for name in given:
        if name not in known:
            takes = ", ".join(f"`{other}`" for other in known) or "none"
            raise HTTPException(
                422, f"`{name:.100}` is no parameter of this route: it takes {takes}"
            )
        if known[name].get("type") != "array" and len(given.getlist(name)) > 1:
            raise HTTPException(422, f"`{name}` may be given only once")


Id = Annotated[_Name, Query()]
Ids = Annotated[list[_Name], Query(max_length=100, description="Repeat it for each id.")]
PostedIds = Annotated[IdList, Depends(body_of(IdList))]
Page = Annotated[Rows, Depends(_rows)]
DeepPage = Annotated[Rows, Depends(_deep_rows)]
OptionalPage = Annotated[Rows, Depends(_optional_rows)]
MinCount = Annotated[int, Query(ge=0, description="Leave out businesses with fewer reviews.")]
Stars = Annotated[
    tuple[Annotated[int, Field(ge=1, le=5)], ...],
    Query(description="Only reviews of this whole star. Repeat it for several."),
]
WithText = Annotated[bool, Query(description="Read titles and texts from Kafka.")]
