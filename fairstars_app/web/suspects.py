"""The list of suspects, which reads the whole store, and so is shared between requests."""

import time
from typing import Annotated

from anyio import Lock, to_thread
from fastapi import HTTPException, Query

from fairstars.client import Client
from fairstars.errors import FairstarsError
from fairstars.store.queries import MAX_DEPTH
from fairstars.suspects.findings import Suspect
from fairstars_app.web.routing import Routes

# An answer is kept for so many times as long as its scan took, which bounds the share of the
# server's time that scans take, and leaves a small site's list fresh.
_KEPT_FOR, _LEAST_SECONDS = 10, 1.0


class SharedScan:
    """One scan at a time. Requests wait for it without a thread, and share its failure too."""

    def __init__(self, client: Client) -> None:
        self._client, self._lock = client, Lock()
        self._outcome: list[Suspect] | str = []
        self._expires = float("-inf")

    async def suspects(self) -> list[Suspect]:
        asked = time.monotonic()
        async with self._lock:
            if asked >= self._expires:
                await to_thread.run_sync(self._scan)
            if isinstance(self._outcome, str):
                raise HTTPException(503, self._outcome)
            return self._outcome

    def _scan(self) -> None:
        began, kept = time.monotonic(), 0.0
        try:
            self._outcome = self._client.suspects(MAX_DEPTH)
            kept = max(_KEPT_FOR * (time.monotonic() - began), _LEAST_SECONDS)
        except FairstarsError as error:
            self._outcome = str(error)
        self._expires = time.monotonic() + kept


def add_suspects(routes: Routes, client: Client) -> None:
    scan = SharedScan(client)

    @routes.get("/suspects")
    async def suspects(
        limit: Annotated[int, Query(ge=1, le=MAX_DEPTH, description="Rows to return.")] = 20,
    ) -> list[Suspect]:
        """What a moderator should look at. An answer is kept ten times as long as its scan took."""
        return (await scan.suspects())[:limit]
