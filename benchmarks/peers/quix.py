"""Peer B on Quix Streams, whose one way to work on batches is a sink.

Quix Streams holds back pydantic and confluent-kafka, so the `peers` extra leaves it out. It is
measured wherever it is installed.
"""

import sys
from pathlib import Path

from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.peers.strong import BATCH, CONSUMER, Stages
from fairstars.settings import Settings

_COMMIT_EVERY = 5 * BATCH


class ScoringSink(BatchingSink):
    def __init__(self, stages: Stages) -> None:
        super().__init__()
        self._stages = stages

    def write(self, batch: SinkBatch) -> None:
        for items in batch.iter_chunks(BATCH):
            self._stages.take((i.value, i.timestamp, batch.partition, i.offset) for i in items)

    def flush(self) -> None:
        self._stages.is_behind = True
        super().flush()
        self._stages.flush()
        self._stages.is_behind = False


def main(folder: Path) -> None:
    settings = Settings.from_env()
    app = Application(
        settings.kafka,
        consumer_group=settings.group,
        auto_offset_reset="earliest",
        auto_create_topics=False,
        commit_every=_COMMIT_EVERY,
        commit_interval=0.25,
        consumer_poll_timeout=0.02,
        consumer_extra_config=CONSUMER,
        state_dir=folder / "quix",
        loglevel="WARNING",
    )
    topic = app.topic(settings.topic, value_deserializer="bytes")
    app.dataframe(topic).sink(ScoringSink(Stages(settings, folder)))
    app.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
