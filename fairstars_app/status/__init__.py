"""Check the servers, their settings and the stream's progress."""

from collections.abc import Callable, Iterator
from itertools import chain

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars_app.status.check import Check
from fairstars_app.status.erasures import erasure_checks
from fairstars_app.status.kafka import kafka_checks
from fairstars_app.status.redis import redis_checks
from fairstars_app.status.store import store_checks


def checks(settings: Settings) -> list[Check]:
    """A server that does not answer is one problem, and the other is still checked."""
    database, committed = Database(settings), dict[int, int]()
    parts: dict[str, Callable[[], Iterator[Check]]] = {
        "kafka": lambda: kafka_checks(settings, committed),
        "redis": lambda: chain(
            redis_checks(database), store_checks(database, committed), erasure_checks(database)
        ),
    }
    found: list[Check] = []
    for name, part in parts.items():
        try:
            found.extend(part())
        except FairstarsError as error:
            found.append(Check(name, "problem", str(error)))
    return found
