"""Liveness and readiness. They need no token, so they name no address."""

import asyncio
import logging
from typing import Any

from fastapi import FastAPI, HTTPException

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars.store.connection import connect, redis_errors
from fairstars.terminal import printable

log = logging.getLogger(__name__)

WAIT_SECONDS = 2.0


class Readiness:
    """Ready means that ratings can be read.

    Kafka is left out. Every replica shares it, so its outage would take them all out of service,
    though only the live sample and reviews' texts need it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._redis: Any = None
        self._reading: asyncio.Task[bool] | None = None
        self._was_ready = True

    async def check(self) -> bool:
        """Probes share one read, on a thread that no request can hold."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(asyncio.to_thread(self._read))
        done, _ = await asyncio.wait([self._reading], timeout=WAIT_SECONDS)
        return any(reading.result() for reading in done)

    def close(self) -> None:
        if self._redis:
            self._redis.close()

    def _read(self) -> bool:
        try:
            self._redis = self._redis or connect(self._settings)
            with redis_errors(self._settings):
                # PING would pass for a user who may not read our keys.
                self._redis.exists(f"{self._settings.redis_prefix}:ready")
        except FairstarsError as error:
            if self._was_ready:
                log.warning("Not ready: %s", printable(str(error)))
            self._was_ready = False
        else:
            self._was_ready = True
        return self._was_ready


def add_probes(app: FastAPI, readiness: Readiness) -> None:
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
