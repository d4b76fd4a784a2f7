"""Peer B on a bare confluent-kafka loop."""

import sys
import time
from pathlib import Path

from confluent_kafka import Consumer

from benchmarks.peers.strong import BATCH, CONSUMER, Stages
from fairstars.settings import Settings

_COMMIT_SECONDS = 2


def main(folder: Path) -> None:
    settings = Settings.from_env()
    stages = Stages(settings, folder)
    group = {
        "bootstrap.servers": settings.kafka,
        "group.id": settings.group,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
    consumer = Consumer(CONSUMER | group)
    consumer.subscribe([settings.topic])
    commit_at = time.monotonic() + _COMMIT_SECONDS
    while True:
        messages = consumer.consume(BATCH, 0.02)
        stages.is_behind = len(messages) == BATCH
        if messages:
            stages.take((m.value(), m.timestamp()[1], m.partition(), m.offset()) for m in messages)
        if not messages or time.monotonic() > commit_at:
            stages.flush()
            consumer.commit()
            commit_at = time.monotonic() + _COMMIT_SECONDS


if __name__ == "__main__":
    main(Path(sys.argv[1]))
