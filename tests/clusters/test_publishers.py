"""Publishers that compress, use transactions, or go through a Schema Registry."""

import asyncio
import json
import os
import signal
from dataclasses import replace

from aiokafka import AIOKafkaProducer

from fairstars import Client
from fairstars.kafka.topics import ensure_topics, open_topics
from tests.rigs.registry import REVIEW_SCHEMA, RegistryServer, avro, framed
from tests.rigs.reviews import assert_exact, produce, records_of, reviews
from tests.rigs.worker import Worker, eventually


async def send(producer, settings, events):
    await asyncio.gather(
        *[await producer.send(settings.topic, json.dumps(event).encode()) for event in events]
    )


def test_every_compression(settings):
    codecs, events = ("gzip", "snappy", "lz4", "zstd"), reviews(400)

    async def publish(codec, share):
        options = {"bootstrap_servers": settings.kafka, "compression_type": codec}
        async with AIOKafkaProducer(**options) as producer:
            await send(producer, settings, share)

    ensure_topics(settings)
    for number, codec in enumerate(codecs):
        asyncio.run(publish(codec, events[number::4]))
    with Worker(settings):
        assert_exact(settings, events)

    # The client reads the topic with another library, as a worker does to publish a review again.
    with Client(settings) as client:
        texts = {
            review.review_id: review.text
            for rating in client.all_ratings()
            for review in client.most_helpful(rating.business_id, 100, with_text=True)
        }
    assert texts == {event["review_id"]: event["text"] for event in events}


def test_aborted_records_are_ignored_and_commits_reach_the_end(settings):
    kept, dropped = reviews(300), reviews(300, first=1000)

    async def publish():
        options = {"bootstrap_servers": settings.kafka, "transactional_id": settings.topic}
        async with AIOKafkaProducer(**options) as producer:
            for start in range(0, 300, 50):
                async with producer.transaction():
                    await send(producer, settings, kept[start : start + 50])
                await producer.begin_transaction()
                await send(producer, settings, dropped[start : start + 50])
                await producer.abort_transaction()

    with Worker(settings) as worker:
        worker.ready()
        asyncio.run(publish())
        assert_exact(settings, kept)
        with open_topics(settings) as topics:
            eventually(lambda: topics.committed(settings.group) == topics.ends(settings.topic))
            assert sum(topics.ends(settings.topic).values()) > 600


def test_avro_beside_json_waits_for_a_registry_that_is_down(settings, tmp_path):
    registry, events = RegistryServer(tmp_path), reviews(100)
    settings = replace(settings, registry_url=registry.url)
    with registry:
        schema_id = registry.register("reviews-value", REVIEW_SCHEMA)
        in_avro = [
            framed(schema_id, avro(REVIEW_SCHEMA, e | {"created_at": e["created_at"] * 1000}))
            for e in events[:50]
        ]
        produce(settings, [*in_avro, *events[50:], framed(999, b"")])
        os.kill(registry.pid, signal.SIGSTOP)
        with Worker(settings) as worker:
            assert "Schema Registry" in worker.wait_for("waiting out an outage")["cause"]
            os.kill(registry.pid, signal.SIGCONT)
            assert_exact(settings, events)
    [letter] = records_of(settings, settings.dead_topic)
    assert "schema id 999" in json.loads(letter.value)["reason"]
