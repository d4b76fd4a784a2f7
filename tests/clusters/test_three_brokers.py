"""Three brokers that die one at a time, with Event Hubs' limit on the size of a request."""

import os
from dataclasses import replace

import pytest

from fairstars.kafka.topics import open_topics
from fairstars_app.status import checks
from tests.resets import reset_mid_stream
from tests.rigs.kafka_cluster import kafka_cluster
from tests.rigs.reviews import assert_exact, history, produce, records_of
from tests.rigs.worker import Worker, fairstars


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    limits = {"socket.request.max.bytes": "1046528", "group.max.session.timeout.ms": "60000"}
    with kafka_cluster(tmp_path_factory.mktemp("brokers"), config=limits) as cluster:
        yield cluster


@pytest.fixture
def settings(settings, kafka):
    return replace(settings, kafka=kafka.address, session_seconds=3)


def topic_checks(settings):
    return [each for each in checks(settings) if each.name.startswith("topic")]


def test_weak_topics_are_reported(settings):
    lone, hasty = ({"num_partitions": 1, "replication_factor": count} for count in (1, 3))
    with open_topics(settings) as topics:
        weak = {settings.topic: lone, settings.scored_topic: hasty}
        topics.admin.create_topics(weak, wait_for_metadata=True)
        topics.ensure()
        topics.ensure_feed()
    found = topic_checks(settings)
    assert [each.level for each in found] == ["warning", "warning", "ok", "ok"]
    assert "give it 3 replicas" in found[0].detail
    assert "min.insync.replicas=2" in found[1].detail


def test_a_refused_session_timeout_is_named(settings):
    failed = fairstars(replace(settings, session_seconds=100), "worker", check=False)
    assert failed.returncode == 1
    assert "FAIRSTARS_SESSION_SECONDS" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_a_start_with_a_broker_down_then_resets_and_the_death_of_coordinator_and_leader(
    settings, kafka
):
    events = history(1200)
    kafka.nodes[0].kill()
    with Worker(kafka.relayed(settings)) as worker:
        worker.ready()
        assert all("2 of 3 replicas" in each.detail for each in topic_checks(settings))
        kafka.heal()
        assert reset_mid_stream(kafka, settings, worker, events[0::2], 10) >= 10

        # The two live brokers shared the partitions' leads, so this one has some of them.
        doomed = kafka.coordinator()
        assert doomed in [kafka.leader(settings.topic, p) for p in range(settings.partitions)]
        worker.freeze()
        produce(settings, events[1::2])
        for _ in range(6):
            produce(settings, [os.urandom(600_000)])
        worker.wake()
        doomed.kill()
        assert_exact(settings, events)
        assert len({r.key for r in records_of(settings, settings.dead_topic)}) == 6
        assert worker.stop() == 0
