"""Records that have stopped a worker, and how it notices that it has stopped."""

import asyncio
import json
import time
from contextlib import closing

import psutil
from confluent_kafka import Producer
from kafka import KafkaProducer

from fairstars import Client
from fairstars.kafka.topics import ensure_topics
from streams import retry
from streams.kafka.source import Source
from streams.worker import health
from tests.backlog import publish_large
from tests.rigs.reviews import reviews
from tests.rigs.worker import Worker, eventually


class _Latin1(str):
    def encode(self, *_):
        return super().encode("latin-1")


def test_a_header_name_that_is_not_utf_8_and_headers_with_no_value(settings):
    ensure_topics(settings)
    first, second = (json.dumps(review).encode() for review in reviews(2))
    with closing(KafkaProducer(bootstrap_servers=settings.kafka)) as producer:
        producer.send(settings.topic, first, headers=[(_Latin1("\xff\xfe"), b"value")]).get(30)
    producer = Producer({"bootstrap.servers": settings.kafka})
    producer.produce(settings.topic, second, headers=[("empty", None)] * 90_000)
    assert producer.flush(30) == 0
    with Worker(settings) as worker, Client(settings) as client:
        client.wait_until_settled()
        assert client.overview().reviews == 2
        assert worker.stop() == 0


def test_a_backlog_that_unpacks_to_600_mb_is_read_a_little_at_a_time(settings):
    publish_large(settings, 300)
    process = psutil.Process()

    async def read():
        before, count, growth = process.memory_info().rss, 0, 0
        with closing(Source(settings)) as source:
            source.assign({0: 0})
            while count < 300:
                values = [r.value for _, records in (await source.poll()).runs for r in records]
                assert sum(map(len, values)) < 12e6
                count += len(values)
                growth = max(growth, process.memory_info().rss - before)
        return growth

    assert asyncio.run(read()) < 350e6


def test_a_worker_that_gets_no_records_while_the_topic_grows_is_stalled(settings):
    with (
        Worker(settings, module="tests.rigs.deaf") as worker,
        Client(settings) as client,
    ):
        eventually(lambda: worker.get("/ready")[0] == 200)
        client.publish_many(reviews(40))
        eventually(lambda: json.loads(worker.get("/health")[1])["lag"] == 40)
        eventually(lambda: worker.get("/live")[0] == 503)
        assert json.loads(worker.get("/health")[1])["status"] == "stalled"


def test_an_outage_fails_readiness_and_never_liveness(monkeypatch):
    monkeypatch.setattr(retry, "_met_at", -1e9)
    status = health.Health()
    assert (status.readiness()[0], status.liveness()[0]) == (503, 200)
    status.note(time.monotonic() - 3600)
    assert (status.readiness()[0], status.liveness()[0]) == (503, 503)
    retry.note_outage("Redis is down")
    assert (status.readiness()[0], status.liveness()[0]) == (503, 200)
    status.note(time.monotonic())
    assert status.readiness()[0] == 200
    status.stopping = True
    assert (status.readiness()[0], status.report()[0]) == (503, 200)
