"""The checks of `fairstars status`, run once for all who watch."""

from fairstars.settings import Settings
from fairstars_app.status import checks
from fairstars_app.status.check import Check
from fairstars_app.web.routing import Routes
from fairstars_app.web.sharing import Shared

KEPT_SECONDS = 4.0
# Longer than a connection takes to fail, so that the checks can name the server.
WAIT_SECONDS = 20.0


def add_status(routes: Routes, settings: Settings) -> None:
    shared = Shared(lambda: checks(settings), lambda _: KEPT_SECONDS)

    @routes.get("/status")
    async def status() -> list[Check]:
        """The rows of `fairstars status`. They are kept for 4 seconds."""
        try:
            return await shared.answer(WAIT_SECONDS)
        except TimeoutError:
            stuck = f"Kafka or Redis has kept the checks waiting for {WAIT_SECONDS:g} s"
            return [Check("status", "problem", stuck)]
