"""A worker's memory on a backlog of 2 MB reviews that zstd shrinks to a few hundred bytes each:
`python -m tests.backlog [COUNT]`."""

import json
import sys
import tempfile

from confluent_kafka import Producer

from fairstars import Client
from fairstars.kafka.topics import ensure_topics
from fairstars_app.local import LocalServers
from tests.rigs.reviews import produce, reviews
from tests.rigs.worker import Worker

_TEXT = "The soup was very good, and the staff were kind. " * 40_000
_ORDINARY = 3000


def publish_large(settings, count):
    ensure_topics(settings)
    options = {"compression.type": "zstd", "message.max.bytes": 2_100_000}
    producer = Producer({"bootstrap.servers": settings.kafka} | options)
    for review in reviews(count, first=_ORDINARY):
        producer.produce(settings.topic, json.dumps(review | {"text": _TEXT}), partition=0)
        assert producer.flush(60) == 0


def run(count=300):
    with tempfile.TemporaryDirectory() as folder, LocalServers(folder) as servers:
        settings = servers.settings()
        produce(settings, reviews(_ORDINARY))  # Nothing warns the worker of what follows these.
        publish_large(settings, count)
        with Worker(settings) as worker, Client(settings) as client:
            client.wait_until_settled(600)
            assert client.overview().reviews == _ORDINARY + count
            peak = worker.peak_megabytes()
    print(f"{count} reviews of 2 MB: the worker peaked at {peak:.0f} MB.")
    assert peak < 600


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
