"""Ids and pages, as requests give them.

An id is never part of a path, where browsers and proxies would rewrite `..` and `%2F`.
"""

from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Query
from msgspec import Meta, Struct
from pydantic import StringConstraints

from fairstars.events import MAX_ID_CHARACTERS
from fairstars.store.queries import MAX_DEPTH
from fairstars_app.web.routing import body_of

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


Id = Annotated[_Name, Query()]
Ids = Annotated[list[_Name], Query(max_length=100, description="Repeat it for each id.")]
PostedIds = Annotated[IdList, Depends(body_of(IdList))]
Page = Annotated[Rows, Depends(_rows)]
OptionalPage = Annotated[Rows, Depends(_optional_rows)]
