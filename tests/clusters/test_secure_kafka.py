"""A worker and the client on a cluster with logins, TLS and ACLs."""

import logging
from dataclasses import replace

import pytest
from click.testing import CliRunner

from fairstars import Client
from fairstars.kafka.topics import ensure_topics, open_topics
from fairstars_app.cli import main
from tests.rigs.reviews import assert_exact, history, produce, records_of, reviews
from tests.rigs.secure_kafka import PASSWORD, secure_kafka
from tests.rigs.worker import Worker, environment, fairstars


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, tls):
    with secure_kafka(tmp_path_factory.mktemp("secure"), tls) as running:
        yield running


def topics_of(settings):
    return [settings.topic, settings.scored_topic, settings.dead_topic]


@pytest.mark.parametrize(
    ("listener", "mechanism"),
    [
        ("SASL", "PLAIN"),
        ("SASL", "SCRAM-SHA-256"),
        ("SASLTLS", "SCRAM-SHA-512"),
        ("TLS", "PLAIN"),
        ("MUTUAL", "PLAIN"),
    ],
)
def test_each_way_in_on_topics_with_a_replica_on_each_broker(
    cluster, settings, listener, mechanism
):
    settings, events = cluster.through(listener, settings, kafka_mechanism=mechanism), reviews(200)
    with Worker(settings) as worker, Client(settings) as client:
        worker.ready()
        client.publish_many(events)
        assert_exact(settings, events)
        assert worker.stop() == 0
    assert PASSWORD not in worker.log
    described = cluster.admin.describe_topics(topics_of(settings))
    assert [len(p["replica_nodes"]) for t in described for p in t["partitions"]] == [2] * 9


def test_the_least_rights_on_existing_topics(cluster, settings):
    owner = cluster.through("SASLTLS", settings)
    limited, events = replace(owner, kafka_username="limited"), history(200)
    cluster.allow("limited", "READ", "TOPIC", settings.topic)
    cluster.allow("limited", "WRITE", "TOPIC", settings.scored_topic)
    cluster.allow("limited", "WRITE", "TOPIC", settings.dead_topic)
    cluster.allow("limited", "READ", "GROUP", settings.group)
    missing = fairstars(limited, "worker", check=False)
    assert missing.returncode == 1
    assert f"the topic {settings.topic} does not exist" in missing.stderr

    produce(owner, [*events, b"not json"])
    before = set(cluster.admin.list_topics())
    with Worker(limited) as worker, Client(owner) as client:
        client.wait_until_settled()
        worker.wait_for("rating changes are not being published")
        assert worker.stop() == 0
    assert_exact(owner, events)
    fairstars(limited, "rebuild")
    assert len(records_of(owner, settings.dead_topic)) == 1
    assert set(cluster.admin.list_topics()) - before <= {"__consumer_offsets"}

    with open_topics(owner) as topics:
        assert not topics.ensure_feed()
    cluster.allow("limited", "WRITE", "TOPIC", settings.feed_topic)
    with Worker(limited) as worker:
        worker.ready()
        assert_exact(owner, events)


def test_the_least_rights_of_an_operator(cluster, settings):
    owner = cluster.through("SASL", settings)
    events = reviews(50)
    for topic in topics_of(settings):
        cluster.allow("limited", "READ", "TOPIC", topic)
        cluster.allow("limited", "WRITE", "TOPIC", topic)
    cluster.allow("limited", "READ", "GROUP", settings.group)
    produce(owner, [*events, b"not json"])
    with Worker(owner):
        assert_exact(owner, events)
        for command in ("status", "dead list", "dead retry", "erase u1", "rebuild"):
            fairstars(replace(owner, kafka_username="limited"), *command.split())


def test_a_publisher_and_a_consumer_need_rights_on_their_own_topic_alone(cluster, settings):
    owner = cluster.through("SASL", settings)
    cluster.allow("limited", "WRITE", "TOPIC", settings.topic)
    cluster.allow("limited", "READ", "TOPIC", settings.scored_topic)
    with Worker(owner) as worker, Client(replace(owner, kafka_username="limited")) as client:
        worker.ready()
        client.publish(reviews(1)[0])
        assert next(client.scored(from_start=True, timeout=60)).review_id == "r0"


def test_a_worker_with_no_right_to_its_group_says_so(cluster, settings):
    owner = cluster.through("SASL", settings)
    for topic in topics_of(settings):
        cluster.allow("limited", "ALL", "TOPIC", topic)
    ensure_topics(owner)
    done = fairstars(replace(owner, kafka_username="limited"), "worker", check=False)
    assert done.returncode == 1
    assert "GroupAuthorizationFailed" in done.stderr
    assert "Traceback" not in done.stderr


def test_each_mistake_is_named_and_no_password_is_shown(cluster, settings, monkeypatch, caplog):
    monkeypatch.setattr("fairstars.kafka.topics.CONNECT_TIMEOUT_MS", 200)
    caplog.set_level(logging.INFO)
    wrong = {"kafka_password": "wrong-s3cret"}
    mistakes = [
        ("SASL", wrong, "FAIRSTARS_KAFKA_PASSWORD"),
        ("SASLTLS", wrong | {"kafka_mechanism": "SCRAM-SHA-512"}, "FAIRSTARS_KAFKA_PASSWORD"),
        ("SASL", {"kafka_security": "PLAINTEXT"}, "FAIRSTARS_KAFKA_SECURITY"),
        ("TLS", {"kafka_security": "PLAINTEXT"}, "FAIRSTARS_KAFKA_SECURITY"),
        ("TLS", {"kafka_ca_file": None}, "FAIRSTARS_KAFKA_CA_FILE"),
        ("MUTUAL", {"kafka_cert_file": None}, "FAIRSTARS_KAFKA_CERT_FILE"),
    ]
    for listener, changes, named in mistakes:
        attempt = environment(cluster.through(listener, settings, **changes))
        done = CliRunner().invoke(main, ["tail"], env=attempt, catch_exceptions=False)
        assert done.exit_code == 1
        assert named in done.stderr
        assert "s3cret" not in done.output + caplog.text
