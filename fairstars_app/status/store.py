"""Check that the ratings in Redis are whole and current."""

import time
from collections.abc import Iterator

from fairstars.store.database import Database
from fairstars.store.progress import dirty_shards, stored_offsets
from fairstars.store.queries import Queries
from fairstars.store.rules import describe, read_rule
from fairstars_app.status.check import Check, check

_SLOW_SWEEP_SECONDS = 60


def store_checks(database: Database, committed: dict[int, int]) -> Iterator[Check]:
    if stored := read_rule(database):
        yield check(
            "model",
            describe(stored.rule),
            warning=stored.replaying
            and "a rescore or rebuild is under way, and scores are mixed until it ends; "
            "if it has stopped, run it again",
        )
    counts, offsets = Queries(database).overview(), stored_offsets(database, committed)
    lost = sum(max(0, at - offsets[partition]) for partition, at in committed.items())
    yield check(
        "ratings",
        f"{counts.reviews:,} reviews, {counts.businesses:,} businesses, {counts.users:,} users",
        problem=lost and f"Redis has lost {lost:,} events, which a running worker replays",
    )
    marked = dirty_shards(database, database.keys.shards).values()
    waited = max(0, time.time() - min(marked)) if marked else 0
    yield check(
        "sweep",
        f"the oldest changed bias has waited {waited:.1f} s" if marked else "settled",
        warning=waited > _SLOW_SWEEP_SECONDS and "workers are stopped or far behind",
    )
