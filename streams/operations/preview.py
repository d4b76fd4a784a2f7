"""What a rescore would do to the ratings. It writes nothing, to Redis or to Kafka."""

from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.topics import open_topics
from fairstars.model import Model
from fairstars.movement import FIGURES, Movement
from fairstars.ratings import RatingSettings
from fairstars.store.database import Database
from fairstars.store.progress import maintenance_under_way
from fairstars.store.stored_settings import NamedSettings, StoredSettings, read_settings
from streams.operations.processes import Processes, Progress, default_count
from streams.operations.scores import SCORE, scores_in, signatures
from streams.operations.snapshot import Snapshot, ratings


class Preview(NamedTuple):
    """`unreached` reviews would keep their old scores."""

    before: RatingSettings
    reviews: int
    unreached: int
    movements: list[Movement]


def preview(
    database: Database,
    model: Model,
    settings: RatingSettings,
    progress: Progress,
    count: int | None,
) -> Preview:
    """Rate one reading of the stored reviews twice, so that live traffic is no part of a move."""
    if (stored := read_settings(database)) is None:
        raise FairstarsError("Redis holds no ratings to compare with")
    if stored.upgrade:
        raise FairstarsError(f"{maintenance_under_way(database)}: let a worker finish that first")
    if stored.settings.mapping != settings.mapping:
        raise FairstarsError("a dry run compares models and formulas: leave the mapping as it is")
    reviews, unreached = Snapshot(database), 0
    # Workers would come to this calibration with no rescore too.
    before = reviews.rate(stored.recalibrated(reviews.totals()).formula)
    if stored.replaying or stored.settings.model != settings.model:
        with Processes(count or default_count(database, len(reviews.keys))) as processes:
            unreached = _rescore(processes, database, model, settings, reviews, progress)
    after = reviews.rate(_moved(stored, settings).recalibrated(reviews.totals()).formula)
    movements = [
        Movement.of(name, zip(ratings(*before), ratings(*after), strict=True)) for name in FIGURES
    ]
    for movement in movements:
        rows = database.rows("business", [bytes.fromhex(key) for _, key, *_ in movement.largest])
        movement.largest = [
            (move, row.id, old, new)
            for (move, _, old, new), row in zip(movement.largest, rows, strict=True)
        ]
    return Preview(stored.settings, len(reviews.keys), unreached, movements)


def _moved(stored: StoredSettings, settings: RatingSettings) -> StoredSettings:
    if stored.settings == settings:
        return stored
    return replace(stored, newest=NamedSettings.of(settings), previous_calibration=None)


def _rescore(
    processes: Processes,
    database: Database,
    model: Model,
    settings: RatingSettings,
    reviews: Snapshot,
    progress: Progress,
) -> int:
    """Give `reviews` the model's scores. Returns how many the topic has no record of."""
    with open_topics(database.settings) as topics:
        topic = database.settings.topic
        starts, ends = topics.starts(topic), topics.ends(topic)
    job = partial(scores_in, database.settings, settings, model if processes.count == 1 else None)
    found = processes.map(job, [(p, starts[p], end) for p, end in ends.items()], progress)
    scores = np.concatenate([np.zeros(0, SCORE), *found])
    _, ours, theirs = np.intersect1d(
        signatures(reviews.keys, reviews.states["version"]),
        scores["signature"],
        return_indices=True,
    )
    for name in ("residual", "consensus"):
        reviews.states[name][ours] = scores[name][theirs]
    return len(reviews.keys) - len(ours)
