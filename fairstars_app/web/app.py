"""Put the routes, the guards and the page together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from fairstars.client import Client
from fairstars.model import Model
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars_app.web.access import BrowserGuard, requiring
from fairstars_app.web.live import LiveReader, add_live
from fairstars_app.web.parameters import refuse_unknown
from fairstars_app.web.probes import add_probes
from fairstars_app.web.problems import answer_problems
from fairstars_app.web.queries import add_businesses, add_decisions, add_summaries, add_users
from fairstars_app.web.revisions import add_revisions
from fairstars_app.web.routing import Routes
from fairstars_app.web.scoring import add_scoring
from fairstars_app.web.status import add_status
from fairstars_app.web.suspects import add_suspects

_PAGE = Path(__file__).with_name("page")


def create_app(settings: Settings, model: Model, token: str | None = None) -> FastAPI:
    """It connects to each server only when a request needs that one."""
    client, reader, database = Client(settings), LiveReader(settings), Database(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with client, closing(reader), closing(database):
            yield

    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(
        title="Fairstars",
        summary="Bias-adjusted ratings and review scores. No request changes anything.",
        version=version("fairstars"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.add_middleware(BrowserGuard, local_only=token is None)
    answer_problems(app)

    routes = Routes()
    for add in (add_summaries, add_businesses, add_users, add_decisions, add_suspects):
        add(routes, client)
    add_revisions(routes, database)
    add_live(routes, reader)
    add_status(routes, settings)
    add_scoring(routes, model)
    guards = [Depends(requiring(token))] if token else []
    known = Depends(refuse_unknown)
    app.include_router(routes.router, prefix="/api", dependencies=[*guards, known])
    app.router.dependencies.append(known)  # for the routes below, which need no token
    add_probes(app, database)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    # Some systems call .js plain text, which a browser will not run as a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=_PAGE))

    described = app.openapi()
    described.setdefault("components", {})["schemas"] = routes.schemas
    app.openapi = lambda: described  # type: ignore[method-assign]
    return app
