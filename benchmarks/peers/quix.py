"""Peer B on Quix Streams, whose one way to work on batches is a sink.

Quix Streams holds back pydantic and confluent-kafka, so the `peers` extra leaves it out. It is
measured wherever it is installed.
"""

import sys
import threading
import time
from pathlib import Path

from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.peers.stages import BATCH, CONSUMER, Stages
from benchmarks.peers.strong import stages
from fairstars.settings import Settings

_COMMIT_EVERY = 5 * BATCH
_IDLE_SECONDS = 0.25


class ScoringSink(BatchingSink):
    def __init__(self, stages: Stages) -> None:
        super().__init__()
        self._stages, self._busy_at = stages, 0.0
        threading.Thread(target=self._sweep, daemon=True).start()

    def write(self, batch: SinkBatch) -> None:
        for items in batch.iter_chunks(BATCH):
            self._busy_at = time.monotonic()
            self._stages.take([item.value for item in items])

    def flush(self) -> None:
        super().flush()
        self._stages.flush()

    def _sweep(self) -> None:
        """Quix Streams calls no sink while its topic is idle."""
        while True:
            if time.monotonic() < self._busy_at + _IDLE_SECONDS or not self._stages.store.sweep():
                time.sleep(0.02)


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
    app.dataframe(topic).sink(ScoringSink(stages(settings, folder)))
    app.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
