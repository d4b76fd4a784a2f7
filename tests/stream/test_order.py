"""A review's newest version is its last scored event, even when two workers race."""

import json

import psutil
import pytest
from kafka import KafkaProducer

from fairstars.kafka.topics import ensure_topics
from tests.rigs.reviews import assert_exact, records_of, reviews
from tests.rigs.worker import Worker, eventually


@pytest.mark.parametrize("step", ["store", "about-to-publish"])
def test_a_worker_that_stalled_before_publishing_does_not_have_the_last_word(settings, step):
    ensure_topics(settings)
    old = reviews(2)
    new = [
        old[0] | {"stars": 1.5, "updated_at": 1.8e9},
        old[1] | {"deleted": True, "updated_at": 1.8e9},
    ]
    producer = KafkaProducer(bootstrap_servers=settings.kafka)

    def publish(events, partition):
        for event in events:
            producer.send(settings.topic, json.dumps(event).encode(), partition=partition).get(30)

    publish(old, 0)
    with Worker(
        settings, 1, "worker", module="tests.rigs.dying", command=f"{step}:STOP"
    ) as stalled:
        eventually(lambda: psutil.Process(stalled.process.pid).status() == psutil.STATUS_STOPPED)
        publish(new, 1)
        with Worker(settings) as other:
            assert_exact(settings, old + new)
            assert other.stop() == 0
        before = len(records_of(settings, settings.scored_topic))
        stalled.wake()
        if step == "store":  # It has yet to publish, and so leaves no repair for a kill to cut off.
            publish(later := [new[0] | {"review_id": "later"}], 0)
            assert_exact(settings, old + new + later)
            since = records_of(settings, settings.scored_topic)
            assert [record.key for record in since].count(b"later") == len(since) - before
        else:
            eventually(lambda: len(records_of(settings, settings.scored_topic)) > before)
            eventually(lambda: assert_exact(settings, old + new) is None)
    producer.close()
