"""A bare confluent-kafka loop."""

import sys
import time

from confluent_kafka import Consumer

from benchmarks.peers.stages import BATCH, CONSUMER, Stages
from benchmarks.processes import ASSIGNED
from fairstars.settings import Settings

_COMMIT_SECONDS = 2


def consume(settings: Settings, stages: Stages) -> None:
    group = {
        "bootstrap.servers": settings.kafka,
        "group.id": settings.group,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
    consumer = Consumer(CONSUMER | group)
    consumer.subscribe([settings.topic], on_assign=lambda *_: print(ASSIGNED, file=sys.stderr))
    commit_at, uncommitted, sweeping = time.monotonic() + _COMMIT_SECONDS, False, False
    while True:
        if messages := consumer.consume(BATCH, 0 if sweeping else 0.02):
            stages.take([message.value() for message in messages])
            uncommitted, sweeping = True, False
        if not messages or time.monotonic() > commit_at:
            stages.flush()
            if uncommitted:
                consumer.commit()
            sweeping = stages.store.sweep() and not messages
            commit_at, uncommitted = time.monotonic() + _COMMIT_SECONDS, False
