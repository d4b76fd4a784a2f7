"""Reset a busy worker's connections to Kafka again and again: `python -m tests.resets [COUNT]`."""

import json
import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from kafka import KafkaProducer

from fairstars import Settings
from fairstars_app.local import RedisServer
from tests.rigs.kafka_cluster import kafka_cluster
from tests.rigs.reviews import assert_exact, history
from tests.rigs.worker import Worker, eventually

_CHECK_EVERY = 50


def reset_mid_stream(kafka, settings, worker, events, count):
    """Each reset ends all of the worker's connections. Returns how many that came to."""
    draw, published, connections = random.Random(count), [], 0
    with closing(KafkaProducer(bootstrap_servers=settings.kafka.split(","))) as producer:
        for number in range(1, count + 1):
            published += (part := events[number - 1 :: count])
            sent = [producer.send(settings.topic, json.dumps(event).encode()) for event in part]
            time.sleep(draw.random() * 0.4)
            connections += eventually(kafka.reset)
            assert all(each.get(60) for each in sent)
            assert worker.process.poll() is None, worker.log
            if number % _CHECK_EVERY == 0 or number == count:
                assert_exact(settings, published)
                eventually(lambda: worker.get("/health")[0] == 200)
                print(f"{number} resets, {len(published):,} events: exact", flush=True)
    return connections


def run(count=500):
    with (
        tempfile.TemporaryDirectory() as folder,
        kafka_cluster(Path(folder, "kafka"), size=1) as kafka,
        RedisServer(Path(folder, "redis")) as redis,
    ):
        settings = Settings(kafka=kafka.address, redis_url=redis.url)
        with Worker(kafka.relayed(settings)) as worker:
            events = history(count * 60, users=1000, businesses=500)
            connections = reset_mid_stream(kafka, settings, worker.ready(), events, count)
            assert worker.stop() == 0
    print(f"One worker lived through {count} resets, of {connections:,} connections in all.")


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
