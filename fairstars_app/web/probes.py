"""Liveness and readiness. They need no token, so they name no address."""

import logging

from fastapi import FastAPI, HTTPException

from fairstars.errors import FairstarsError
from fairstars.store.database import Database
from fairstars.terminal import printable
from fairstars_app.web.sharing import Shared

log = logging.getLogger(__name__)

WAIT_SECONDS = 2.0


class Readiness:
    """Ready means that ratings can be read.

    Kafka is left out. Every replica shares it, so its outage would take them all out of service,
    though only the live sample and reviews' texts need it.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading = Shared(self._read, lambda _: 0)
        self._was_ready = True

    async def check(self) -> bool:
        try:
            return await self._reading.answer(WAIT_SECONDS)
        except TimeoutError:
            return False

    def _read(self) -> bool:
        try:
            # PING would pass for a user who may not read our keys.
            self._database.ask("EXISTS", f"{self._database.keys.prefix}:ready")
        except FairstarsError as error:
            if self._was_ready:
                log.warning("Not ready: %s", printable(str(error)))
            self._was_ready = False
        else:
            self._was_ready = True
        return self._was_ready


def add_probes(app: FastAPI, database: Database) -> None:
    readiness = Readiness(database)

    @app.get("/live")
    @app.get("/health")
    async def health() -> dict[str, str]:
        """This process answers. It says nothing of Kafka or Redis, and needs no token."""
        return {"status": "ok"}

    @app.get("/ready", responses={503: {"description": "Redis is down or refuses."}})
    async def ready() -> dict[str, str]:
        """Redis answers, so ratings can be read. It says nothing of Kafka, and needs no token."""
        if not await readiness.check():
            raise HTTPException(503, "Redis is down or refuses: the server's log has the cause")
        return {"status": "ok"}
