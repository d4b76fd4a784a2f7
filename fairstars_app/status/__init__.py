"""Check the servers, their settings and the stream's progress."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars_app.status.check import Check
from fairstars_app.status.erasures import erasure_checks
from fairstars_app.status.gaps import gap_checks
from fairstars_app.status.kafka import kafka_checks
from fairstars_app.status.mapping import mapping_checks
from fairstars_app.status.redis import redis_checks
from fairstars_app.status.store import store_checks


def checks(settings: Settings) -> list[Check]:
    """A server that does not answer is one problem, and the other is still checked.

    Nothing is written to either.
    """
    committed = dict[int, int]()
    kafka = _attempt("kafka", kafka_checks(settings, committed))
    with closing(Database(settings)) as database:
        parts = redis_checks(database), store_checks(database, committed), erasure_checks(database)
        redis = _attempt("redis", chain(*parts, mapping_checks(database)))
        both_answer = {"workers", "ratings"} <= {each.name for each in kafka + redis}
        return kafka + redis + (_attempt("gaps", gap_checks(database)) if both_answer else [])


def _attempt(name: str, part: Iterator[Check]) -> list[Check]:
    found: list[Check] = []
    try:
        found.extend(part)
    except FairstarsError as error:
        found.append(Check(name, "problem", str(error)))
    return found
