"""Check that the ratings in Redis are whole and current."""

import time
from collections.abc import Iterator

from fairstars.store.database import Database
from fairstars.store.progress import counters, pending, stored_offsets
from fairstars.store.stored_settings import describe, read_settings
from fairstars_app.status.check import Check, check

_SLOW_SWEEP_SECONDS = 60


def store_checks(database: Database, committed: dict[int, int]) -> Iterator[Check]:
    if stored := read_settings(database):
        yield check(
            "model",
            describe(stored.settings),
            warning=(stored.upgrade and f"workers are upgrading the store ({stored.upgrade})")
            or (
                stored.replaying
                and "a rescore or rebuild is under way, and scores are mixed until it ends; "
                "if it has stopped, run it again"
            ),
        )
        mean, residual = stored.formula.site_mean / 1000, stored.formula.site_residual / 1000
        yield check(
            "calibration",
            f"mean star {mean:.2f}, mean residual {residual:+.2f}",
            warning=stored.recomputed != stored.revision and "workers are recomputing the ratings",
        )
        if stored.upgrade == "copying":
            return
    counts, offsets = counters(database), stored_offsets(database, committed)
    lost = sum(max(0, at - offsets[partition]) for partition, at in committed.items())
    yield check(
        "ratings",
        ", ".join(f"{counts[name]:,} {name}" for name in ("reviews", "businesses", "users")),
        problem=lost
        and f"Redis has lost {lost:,} events, so ratings are missing or out of date: "
        "a running worker replays them from Kafka",
    )
    marked = [*pending(database, "user").values(), *pending(database, "business").values()]
    # By this clock, as a user who may only read keys cannot ask Redis for the time.
    waited = max(0, time.time() - min(marked) / 1e6) if marked else 0
    yield check(
        "sweep",
        f"the oldest change has waited {waited:.1f} s" if marked else "settled",
        warning=waited > _SLOW_SWEEP_SECONDS
        and f"a change has waited {waited:,.0f} s to be applied: workers are stopped or far behind",
    )
