"""Share a replay's partitions out among processes."""

import functools
from collections.abc import Callable, Iterable
from contextlib import suppress

from fairstars.errors import FairstarsError, Unavailable
from fairstars.kafka.topics import Topics, open_topics
from fairstars.model import Model
from fairstars.store.writing.writer import Writer
from streams.operations.processes import Processes
from streams.pipeline.checkpoint import Checkpoint
from streams.pipeline.replay import Offsets, Progress, Replay, read_stages


def records_in(topics: Topics) -> int:
    topic = topics.settings.topic
    return sum(topics.ends(topic).values()) - sum(topics.starts(topic).values())


def read_spread(
    processes: Processes,
    model: Model,
    workers: Writer,
    progress: Progress,
    replay: Replay,
    stages: Iterable[Offsets],
) -> None:
    """As `read_stages`. No process starts a stage until all have ended the one before."""
    if processes.count == 1:
        return read_stages(model, workers, progress, replay, stages)
    settings, checkpoint = workers.database.settings, Checkpoint(workers, replay.generation)
    with open_topics(settings) as topics:
        ends = topics.ends(settings.topic)

    def report(_: int) -> None:
        with suppress(Unavailable):  # The children wait an outage out.
            done = sum(checkpoint.load(replay.topic_id, ends).values())
            progress(done, max(done, sum(ends.values())))

    for limits in stages:
        # Redis may lose the writes of a process that has finished, which then notices nothing.
        while behind := _behind(checkpoint.load(replay.topic_id, limits), limits):
            shares = [{p: limits[p] for p in share} for share in processes.split(behind)]
            job = functools.partial(_read_share, model.id, replay)
            processes.over_store(workers, job, shares, report)


def _behind(reached: Offsets, limits: Offsets) -> list[int]:
    """The partitions that have records left, those with most first."""
    return sorted(
        (p for p in limits if reached[p] < limits[p]), key=lambda p: reached[p] - limits[p]
    )


def _read_share(
    id: str, replay: Replay, workers: Writer, limits: Offsets, _: Callable[[int], object]
) -> None:
    model = same_model(workers.database.settings.model, id)
    read_stages(model, workers, lambda *_: None, replay, [limits])


@functools.cache
def same_model(folder: str | None, id: str) -> Model:
    """Load, in a child, the model that its parent has."""
    if (model := Model.load(folder)).id != id:
        raise FairstarsError(f"the model in {folder} was replaced meanwhile: repeat this command")
    return model
