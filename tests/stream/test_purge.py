"""A purge removes an erased person's bytes, and nothing else."""

import base64
import json
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from click.testing import CliRunner
from kafka import KafkaProducer, TopicPartition
from kafka.admin import ConfigResource
from redis import Redis

from fairstars import Client, FairstarsError
from fairstars.kafka.copies import OURS, Original, original
from fairstars.kafka.raw_io import Outgoing, kept_from, read_positions, read_ranges, write_records
from fairstars.kafka.topics import ensure_topics, open_topics
from fairstars.store.database import Database
from fairstars.versions import Position
from fairstars_app.cli import main
from fairstars_app.local import KafkaServer
from fairstars_app.status import checks
from streams.kafka.avro import AvroReader
from streams.kafka.registry import Registry
from streams.operations.erase import erase
from streams.operations.purge import purge
from streams.operations.redaction import Redaction
from streams.operations.resend import DeadTopic
from streams.operations.rewriting import Rewrite
from streams.operations.topic_configs import TopicConfigs
from streams.pipeline.erasures import Erasure, Erasures, digest
from tests.rigs.registry import REVIEW_SCHEMA, avro, framed
from tests.rigs.reviews import assert_exact, history, live, produce, records_of, reviews
from tests.rigs.worker import Worker, environment, eventually

PERSON, SECRET = "person-to-erase", "My neighbour is called Quillfeather."
THEIRS = [r | {"user_id": PERSON, "text": SECRET} for r in reviews(6, first=5000)]


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    """A broker whose cleaners do not take minutes to come round."""
    quick = {
        "log.cleaner.backoff.ms": "200",
        "log.retention.check.interval.ms": "200",
        "log.initial.task.delay.ms": "0",
        "log.segment.delete.delay.ms": "0",
    }
    with KafkaServer(tmp_path_factory.mktemp("kafka"), config=quick) as server:
        yield server


@pytest.fixture
def settings(settings, kafka, monkeypatch):
    monkeypatch.setattr("streams.operations.rewriting._ROLL_MS", 100)
    monkeypatch.setattr("streams.operations.purge._LOOK_SECONDS", 0.5)
    return replace(settings, kafka=kafka.address, partitions=2)


def send(settings, values, partition=0, key=None, **fields):
    encoded = [v if isinstance(v, bytes) else json.dumps(v).encode() for v in values]
    records = [Outgoing(key, value, partition=partition, **fields) for value in encoded]
    write_records(settings, settings.topic, records)


def readable(settings):
    """Every byte that a consumer can get from the three topics."""
    found = []
    with open_topics(settings) as topics:
        for topic in (settings.topic, settings.scored_topic, settings.dead_topic):
            ranges = [(p, 0, end) for p, end in topics.ends(topic).items()]
            for r in read_ranges(settings, topic, ranges, isolation_level="read_uncommitted"):
                found.append((r.key, r.value, r.headers))
                if topic == settings.dead_topic:
                    found.append(base64.b64decode(json.loads(r.value)["value"]))
    return repr(found)


def configs(settings):
    with open_topics(settings) as topics:
        names = (settings.topic, settings.scored_topic, settings.dead_topic)
        return topics.admin.describe_configs([ConfigResource("TOPIC", name) for name in names])


def erasures_status(settings):
    return next(check.level for check in checks(settings) if check.name == "erasures")


def command(settings, *arguments):
    return CliRunner().invoke(main, arguments, env=environment(settings), catch_exceptions=False)


@contextmanager
def live_traffic(publish):
    done = threading.Event()

    def run():
        while not done.wait(0.05):
            publish()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_purge_beside_live_traffic_changes_no_rating_or_text(settings, kafka, own_redis):
    settings = replace(settings, redis_url=own_redis.url)
    events, tie = history(500), reviews(1, first=4000)[0]
    overwritten = THEIRS[0] | {"user_id": "bob", "text": "Fine.", "created_at": 1}
    ensure_topics(settings)
    # Only their offsets order these two, and the copies' offsets would order them the other way.
    send(settings, [b"not json", tie], 0, timestamp=1_750_000_000_000)
    send(settings, [tie | {"stars": 1.5}], 1, timestamp=1_750_000_000_000)
    send(settings, [*events[:200], overwritten], 0)
    send(settings, events[200:], 1)
    events.append(tie)
    deleted = {"review_id": THEIRS[2]["review_id"], "deleted": True}
    send(
        settings,
        [*THEIRS[:3], deleted],
        0,
        key=PERSON.encode(),
        headers=[("author", PERSON.encode())],
    )
    refused = [THEIRS[3] | {"stars": 9}, json.dumps(THEIRS[3]).encode()[:-3]]
    send(settings, [*THEIRS[3:], *refused, THEIRS[5] | {"deleted": True}], 1)
    with closing(KafkaProducer(bootstrap_servers=settings.kafka, transactional_id="a")) as aborted:
        aborted.init_transactions()
        aborted.begin_transaction()
        aborted.send(settings.topic, json.dumps(THEIRS[1]).encode(), partition=0).get(30)
        aborted.abort_transaction()
    before = configs(settings)

    with Worker(settings), Client(settings) as client:
        client.wait_until_settled()
        erase(settings, PERSON)
        assert erasures_status(settings) == "warning"
        assert SECRET in readable(settings)

        def publish():
            events.append(reviews(1, seed=len(events), first=10_000 + len(events))[0])
            client.publish(events[-1])

        with live_traffic(publish):
            assert purge(settings, print) == 1
        assert_exact(settings, events)
        assert PERSON not in (left := readable(settings))
        assert SECRET not in left
        assert configs(settings) == before

        Redis.from_url(own_redis.url).flushall()
        assert_exact(settings, events)
        texts = {
            review.review_id: review.text
            for rating in client.all_ratings()
            for review in client.most_helpful(rating.business_id, 100, with_text=True)
        }
        assert texts == {review.review_id: review.text for review in live(events)}
        assert [letter.value for letter in DeadTopic(settings).letters()] == [b"not json"]
        assert erasures_status(settings) == "ok"

        def on_disk():
            files = kafka.folder.glob(f"data/{settings.topic}*/*.log")
            return b"".join(file.read_bytes() for file in files)

        eventually(lambda: PERSON.encode() not in on_disk())
        send(settings, THEIRS[:1])
        eventually(lambda: erasures_status(settings) == "warning")


def kept_records(settings):
    records = map(original, records_of(settings, settings.topic))
    return [
        (r.offset, r.timestamp, r.key, r.value, list(r.headers))
        for r in records
        if not (r.value.startswith(OURS) or b"r500" in r.value)
    ]


def test_crashed_and_repeated_purges_keep_every_other_record_in_order(settings, monkeypatch):
    settings = replace(settings, partitions=1)
    ensure_topics(settings)
    decision = {"hide": True, "user_id": PERSON, "reason": "spam"}
    send(settings, [b"expired", *reviews(700), THEIRS[0]])
    send(settings, [decision, b"\xff"], key=b"k", headers=[("trace", b"1")])
    with open_topics(settings) as topics:
        topics.admin.delete_records({TopicPartition(settings.topic, 0): 1})
    expected, before = kept_records(settings), configs(settings)
    erase(settings, PERSON)

    def crash(self, offset):
        if offset > self._start:
            raise KeyboardInterrupt

    for late in reviews(2, first=1000):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Rewrite, "_cut", crash)
            patch.setattr(TopicConfigs, "restore", lambda *_: None)
            send(settings, THEIRS[1:2])
            purge(settings, print)
        send(settings, [late])
        expected.append(kept_records(settings)[-1])
        purge(settings, print)
        assert kept_records(settings) == expected
        assert SECRET not in readable(settings)

    assert configs(settings) == before
    found = read_positions(settings, [Position(0, offset) for offset, *_ in expected[::-50]])
    assert {at.offset: r.value for at, r in found.items()} == {e[0]: e[3] for e in expected[::-50]}
    with open_topics(settings) as topics:
        starts = topics.starts(settings.topic)
        assert starts[0] > 2000
        assert kept_from(settings, starts) == {0: 1}
        topics.admin.delete_records({TopicPartition(settings.topic, 0): starts[0] + 5})
        assert kept_from(settings, topics.starts(settings.topic)) == {0: starts[0] + 5}


def test_a_purge_that_is_overtaken_by_another_cuts_nothing(settings, monkeypatch):
    settings = replace(settings, partitions=1)
    produce(settings, [*reviews(20), THEIRS[0]])
    expected, copy = kept_records(settings), Rewrite._copy
    erase(settings, PERSON)

    def overtaken(*arguments):
        monkeypatch.undo()
        purge(settings, print)
        copy(*arguments)

    monkeypatch.setattr(Rewrite, "_copy", overtaken)
    with pytest.raises(FairstarsError, match="another purge"):
        purge(settings, print)
    assert kept_records(settings) == expected


def test_a_purge_says_what_it_cannot_do(settings):
    settings = replace(settings, partitions=1)
    produce(settings, [b"\0\0\0\0\1Avro, for all we know"])
    erase(settings, PERSON)
    assert "FAIRSTARS_REGISTRY_URL" in command(settings, "purge").stderr
    assert "Purged 1 erasures" in command(settings, "purge", "--skip-unreadable").stdout

    send(settings, THEIRS)
    with open_topics(settings) as topics:
        policy = {"cleanup.policy": "compact,delete"}
        topics.admin.alter_configs([ConfigResource("TOPIC", settings.topic, policy)])
    time.sleep(0.2)  # for the broker to learn of it
    with pytest.raises(FairstarsError, match=r"cleanup\.policy=delete"):
        purge(settings, print)


def test_a_scored_event_is_purged_from_a_partition_that_its_key_has_left(settings):
    ensure_topics(settings)
    theirs, others = (json.dumps(r).encode() for r in (THEIRS[0], reviews(1)[0]))
    records = [Outgoing(b"r5000", theirs, partition=1), Outgoing(b"r0", others, partition=1)]
    write_records(settings, settings.scored_topic, records)
    erase(settings, PERSON)
    purge(settings, print)
    assert [r.value for r in records_of(settings, settings.scored_topic) if r.value] == [others]


def test_an_erased_persons_avro_goes_whether_or_not_it_was_refused(settings, monkeypatch):
    monkeypatch.setattr(Registry, "_load", lambda *_: AvroReader(json.dumps(REVIEW_SCHEMA)))
    erasures = Erasures(Database(settings))
    erasures.by_user[digest(PERSON)] = [Erasure(1, digest(PERSON), time.time(), (), "")]

    def kept(**changes):
        value = framed(1, avro(REVIEW_SCHEMA, THEIRS[0] | changes))
        record = Redaction(settings, erasures).of_event(Original("t", 0, 0, 1000, None, value))
        return record and SECRET.encode() in record.value

    assert (kept(), kept(stars=9)) == (False, None)
    assert (kept(user_id="bob"), kept(user_id="bob", stars=9)) == (True, True)
