"""Check that no erased person's text is still in the topics."""

import time
from collections.abc import Iterator

from fairstars.store.database import Database
from fairstars_app.status.check import Check, check
from streams.pipeline.erasures import Erasures


def erasure_checks(database: Database) -> Iterator[Check]:
    erasures = Erasures(database)
    erasures.load()
    if waiting := erasures.waiting():
        days = max(0, time.time() - min(erasure.time for erasure in waiting)) / 86_400
        people = "1 erased person" if len(waiting) == 1 else f"{len(waiting):,} erased people"
        detail = f"Kafka still holds the text of {people}, after {days:.1f} days"
    elif erasures.late():
        detail = "an erased review has been published again since the last purge"
    else:
        yield check("erasures", "none waits for a purge")
        return
    yield Check("erasures", "warning", f"{detail}: run `fairstars purge`")
