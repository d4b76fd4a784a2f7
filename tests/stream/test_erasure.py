"""An erased person stays erased, and nobody else loses anything."""

import json
import time
from contextlib import closing, contextmanager
from dataclasses import replace

from kafka import KafkaProducer
from redis import Redis

from fairstars import Client
from fairstars.identities import canonical_user
from fairstars.kafka.raw_io import Outgoing, write_records
from fairstars.kafka.topics import open_topics
from streams.operations.erase import erase
from tests.rigs.reviews import assert_exact, produce, records_of, reviews
from tests.rigs.worker import Worker, eventually, fairstars

PERSON = "person-to-erase"


def by(user, count, first):
    return [r | {"user_id": user} for r in reviews(count, seed=first, first=first)]


def send(settings, partition, *events, timestamp=None):
    records = [Outgoing(None, json.dumps(e).encode(), timestamp, (), partition) for e in events]
    write_records(settings, settings.topic, records)


@contextmanager
def open_transaction(settings, partition):
    options = {"bootstrap_servers": settings.kafka, "transactional_id": settings.topic}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(settings.topic, b"never committed", partition=partition).get(30)
        yield
        producer.abort_transaction()


def test_an_erasure_survives_backlogs_late_copies_and_flushes(settings, own_redis):
    settings, redis = replace(settings, redis_url=own_redis.url), Redis.from_url(own_redis.url)
    kept, theirs = reviews(300), by(PERSON, 14, 5000)
    theirs[0]["updated_at"] = "2199-12-31T23:59:59.9999"
    taken_over = theirs[1] | {"user_id": "bob", "updated_at": 1_750_000_000}
    produce(settings, kept[:10])
    send(settings, 1, *theirs[:8])
    produce(settings, kept[10:])
    with Worker(settings) as worker, Client(settings) as client:
        client.wait_until_settled()
        worker.stop()
        send(settings, 2, *theirs[8:11], taken_over)
        send(
            settings, 2, theirs[11] | {"created_at": None}, timestamp=int(time.time() + 600) * 1000
        )
        with open_transaction(settings, 0):
            send(settings, 0, theirs[12])
            assert "Erased 12 reviews" in fairstars(settings, "erase", PERSON).stdout
        assert client.user(PERSON) is None
    kept.append(taken_over)

    def scored_of_theirs():
        return sum(PERSON in repr(r.value) for r in records_of(settings, settings.scored_topic))

    def assert_gone():
        assert_exact(settings, kept)
        assert scored_of_theirs() == 8
        for key in redis.scan_iter(count=1000):
            read = {b"hash": redis.hgetall, b"set": redis.smembers, b"string": redis.get}
            members = read.get(redis.type(key), lambda key: redis.zrange(key, 0, -1))(key)
            assert PERSON not in repr((key, members))

    redis.flushall()  # The next worker has only Kafka to learn from.
    with Worker(settings), Client(settings) as client:
        assert_gone()
        produce(settings, [theirs[13], theirs[2]])
        client.publish_many([theirs[0], theirs[3] | {"created_at": None}], backfill=True)
        assert_gone()
        redis.flushall()
        assert_gone()

        kept.append(theirs[4] | {"updated_at": time.time()})
        client.publish(kept[-1])
        assert_exact(settings, kept)
    assert not records_of(settings, settings.dead_topic)


def test_an_address_is_one_user_in_files_and_events(settings, tmp_path):
    file = tmp_path / "reviews.csv"
    file.write_text("id,product_id,user_id,rating,body\nfiled,b,Pat@Example.com,5,Very good.\n")
    fairstars(settings, "publish", file)
    produce(settings, [r | {"text": "Very good."} for r in by("pat@example.com", 2, 0)])
    with Worker(settings), Client(settings) as client:
        client.wait_until_settled()
        assert [(u.user_id, u.count) for u in client.all_users()] == [
            (canonical_user("pat@example.com"), 3)
        ]
        assert client.user("Pat@example.com").count == 3
        assert erase(settings, "PAT@example.com") == 3
        assert_exact(settings, [])


def test_erasure_on_a_cluster_after_partitions_were_added_and_in_a_new_topic(settings, cluster_url):
    settings = replace(settings, redis_url=cluster_url)
    kept, theirs = reviews(100), by(PERSON, 40, 5000)
    produce(settings, kept + theirs)
    with Worker(settings), Client(settings) as client, open_topics(settings) as topics:
        client.wait_until_settled()
        topics.admin.create_partitions({settings.scored_topic: 7})
        eventually(lambda: len(topics.partitions(settings.scored_topic)) == 7)
        assert erase(settings, PERSON) == 40
        assert_exact(settings, kept)
        assert client.user(PERSON) is None
        assert {r.partition for r in records_of(settings, settings.scored_topic)} == {0, 1, 2}

        # Their new review takes an offset that the erasure covered in the old topic.
        topics.admin.delete_topics([settings.topic])
        eventually(lambda: not topics.partitions(settings.topic))
        produce(settings, [theirs[0] | {"review_id": "new", "created_at": time.time()}])
        eventually(lambda: client.user(PERSON))
