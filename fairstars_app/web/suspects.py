"""The list of suspects, which reads the whole store, and so is shared between requests."""

from typing import Annotated

from fastapi import Query
from msgspec.structs import astuple

from fairstars.client import Client
from fairstars.store.queries import MAX_DEPTH
from fairstars.suspects.findings import Suspect
from fairstars_app.hide_commands import hide_command
from fairstars_app.web.routing import Routes
from fairstars_app.web.sharing import Shared

# An answer is kept for so many times as long as its scan took, which bounds the share of the
# server's time that scans take, and leaves a small site's list fresh.
_KEPT_FOR, _LEAST_SECONDS = 10, 1.0


class ListedSuspect(Suspect, frozen=True, omit_defaults=True):
    """A suspect. `commands`, if asked for, has each decision of `hide` as a shell command."""

    commands: list[str] | None = None


def _listed(suspect: Suspect, with_commands: bool) -> ListedSuspect:
    commands = list(map(hide_command, suspect.hide)) if with_commands else None
    return ListedSuspect(*astuple(suspect), commands=commands)  # type: ignore[misc]


def add_suspects(routes: Routes, client: Client) -> None:
    scan = Shared(
        lambda: client.suspects(MAX_DEPTH), lambda took: max(_KEPT_FOR * took, _LEAST_SECONDS)
    )

    @routes.get("/suspects")
    async def suspects(
        limit: Annotated[int, Query(ge=1, le=MAX_DEPTH, description="Rows to return.")] = 20,
        commands: Annotated[bool, Query(description="Add the commands that hide each.")] = False,
    ) -> list[ListedSuspect]:
        """What a moderator should look at. An answer is kept ten times as long as its scan took."""
        return [_listed(suspect, commands) for suspect in (await scan.answer())[:limit]]
