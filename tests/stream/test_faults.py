"""After each fault, every review is scored and every rating equals the recomputation."""

import json
import os
import shutil
import signal
from dataclasses import replace

import pytest
from redis import Redis
from redis.crc import key_slot

from fairstars import Client
from fairstars.store.keys import SLOTS_A_BUCKET
from fairstars_app.local import KafkaServer
from tests.rigs.proxy import lossy_proxy
from tests.rigs.redis_cluster import SLOTS, redis_cluster
from tests.rigs.reviews import assert_exact, history, produce, records_of, reviews
from tests.rigs.worker import Worker, eventually, fairstars

EVENTS = history(2400, users=60, businesses=200)
PARTS = [EVENTS[part::4] for part in range(4)]


def assert_survived(settings):
    assert_exact(settings, EVENTS)
    assert records_of(settings, settings.dead_topic) == []


def die_at_each(settings, steps):
    """Each worker meets new events, and whatever the one before it left half done."""
    for number, step in enumerate(steps):
        produce(settings, EVENTS[number :: len(steps)])
        with Worker(settings, 1, "worker", module="tests.rigs.dying", command=step) as worker:
            assert worker.process.wait(120) == -signal.SIGKILL
    with Worker(settings):
        assert_survived(settings)


def test_kill_9_after_each_step(settings):
    die_at_each(
        settings, ["score", "store", "publish-some", "publish", "acknowledge", "sweep", "announce"]
    )


def test_kill_9_between_the_steps_on_a_cluster(settings, cluster_url):
    settings = replace(settings, redis_url=cluster_url)
    die_at_each(settings, ["review-step", "user-step", "business-step", "sweep-step"])


def test_a_lost_reply_a_script_flush_and_a_full_redis(settings, own_redis):
    redis = Redis.from_url(own_redis.url)
    direct = replace(settings, redis_url=own_redis.url)
    with (
        lossy_proxy("127.0.0.1", own_redis.port) as proxy,
        Worker(replace(settings, redis_url=proxy.url)) as worker,
        Client(direct) as client,
    ):
        proxy.to_lose = 2
        produce(settings, PARTS[0])
        client.wait_until_settled()
        assert proxy.lost

        redis.script_flush()
        produce(settings, PARTS[1])
        client.wait_until_settled()

        redis.config_set("maxmemory", 1)
        produce(settings, PARTS[2] + PARTS[3])
        eventually(lambda: "out of memory" in worker.log)
        assert client.lag()
        redis.config_set("maxmemory", 0)
        assert_survived(direct)


def test_writes_that_redis_lost_are_replayed_unasked(settings, own_redis, tmp_path):
    settings = replace(settings, redis_url=own_redis.url)
    with Worker(settings) as worker, Client(settings) as client:
        produce(settings, PARTS[0])
        client.wait_until_settled()
        own_redis.stop()
        shutil.copytree(own_redis.folder, tmp_path / "backup")
        produce(settings, PARTS[1] + PARTS[2] + PARTS[3])
        own_redis.start()
        assert_survived(settings)

        own_redis.kill()
        shutil.rmtree(own_redis.folder)
        shutil.copytree(tmp_path / "backup", own_redis.folder)
        own_redis.start()
        assert_survived(settings)

        Redis.from_url(own_redis.url).flushall()
        assert_survived(settings)
        assert len(worker.logged("Redis has lost writes; replaying them")) >= 2
        assert worker.stop() == 0

    Redis.from_url(own_redis.url).flushall()
    assert "Redis has lost" in fairstars(settings, "status", check=False).stdout
    with Worker(settings):
        assert_survived(settings)


def test_one_shard_of_a_cluster_goes_back_in_time(settings, tmp_path):
    with redis_cluster(tmp_path / "cluster") as nodes:
        settings, node = (
            replace(settings, redis_url=f"redis+cluster://{nodes[0].address}"),
            nodes[1],
        )

        def restart(between):
            node.stop()
            between()
            node.start()
            for each in nodes:
                eventually(
                    lambda n=each: Redis(port=n.port).cluster("INFO")["cluster_state"] == "ok"
                )

        def logged(message):
            return len(worker.logged(message) + other.logged(message))

        with Worker(settings) as worker, Worker(settings) as other:
            produce(settings, PARTS[0])
            assert_exact(settings, PARTS[0])
            reconciled = logged("reconciling the store")
            restart(lambda: shutil.copytree(node.folder, tmp_path / "backup"))
            produce(settings, PARTS[1] + PARTS[2] + PARTS[3])
            assert_survived(settings)
            assert logged("reconciling the store") == reconciled + 1
            restart(lambda: (shutil.rmtree(node.folder), (tmp_path / "backup").rename(node.folder)))
            assert_survived(settings)
            assert logged("Redis has lost writes; replaying them")


def test_kafka_restarts_and_loses_records_and_sigterm_ends_a_worker_in_an_outage(
    settings, tmp_path
):
    with KafkaServer(tmp_path / "kafka") as kafka:
        settings = replace(settings, kafka=kafka.address)
        with Worker(settings) as worker:
            worker.ready()
            produce(settings, PARTS[0] + PARTS[1])
            worker.freeze()
            produce(settings, PARTS[2])
            worker.wake()
            kafka.kill()
            kafka.start()
            produce(settings, PARTS[3])
            assert_survived(settings)

            # The broker loses its logs' tails, and new records take the offsets that were read.
            worker.freeze()
            kafka.kill()
            for log in kafka.folder.glob(f"data/{settings.topic}-?/*.log"):
                os.truncate(log, log.stat().st_size // 2)
            kafka.start()
            produce(settings, later := reviews(6000, first=10_000))
            worker.wake()
            worker.wait_for("the topic was cut short; reading it again")
            eventually(lambda: assert_exact(settings, EVENTS + later) is None)

            kafka.kill()
            eventually(lambda: json.loads(worker.get("/health")[1])["status"] == "stalled")
            assert (worker.get("/ready")[0], worker.get("/live")[0]) == (503, 200)
            assert worker.stop() == 0


def test_one_to_three_workers_and_back_with_one_frozen_past_its_session(settings):
    def holds(worker, count):
        return lambda: len(worker.wait_for("partitions assigned")["partitions"]) == count

    with Worker(settings) as first:
        produce(settings, PARTS[0])
        with Worker(settings) as second, Worker(settings) as third:
            for worker in (first, second, third):
                eventually(holds(worker, 1))
            produce(settings, PARTS[1])
            first.freeze()
            produce(settings, PARTS[2])
            assert second.stop() == 0
            eventually(holds(third, 3))
            first.wake()
            produce(settings, PARTS[3])
            assert third.stop() == 0
        assert_survived(settings)


def test_sigterm_in_a_backlog_commits_exactly_what_was_published(settings):
    events = reviews(30_000, users=3000, businesses=1000)
    produce(settings, events)
    with Worker(settings) as worker, Client(settings) as client:
        eventually(lambda: client.overview().reviews)
        assert worker.stop() == 0
        assert len(records_of(settings, settings.scored_topic)) == len(events) - client.lag()
    with Worker(settings):
        assert_exact(settings, events)


@pytest.mark.parametrize(("server", "named"), [("redis_url", "Redis"), ("kafka", "Kafka")])
def test_a_server_that_is_down_at_the_start_is_named(settings, own_redis, server, named):
    own_redis.stop()
    closed = f"redis://:hunter2@{own_redis.address}" if named == "Redis" else own_redis.address
    failed = fairstars(replace(settings, **{server: closed}), "worker", check=False)
    assert failed.returncode == 1
    assert f"{named} at {own_redis.address}" in failed.stderr
    assert "hunter2" not in failed.stderr


def test_a_call_that_fails_half_way_ends_the_worker_and_loses_nothing(settings):
    redis, clash = Redis.from_url(settings.redis_url), f"{settings.redis_prefix}:business:{{new}}"
    first, later = reviews(400, businesses=3), reviews(90, seed=1, businesses=3, first=400)
    later[-1]["business_id"] = "new"
    produce(settings, first)
    with Worker(settings) as worker, Client(settings) as client:
        client.wait_until_settled()
        redis.set(clash, "another application's")
        client.publish_many(later)
        assert worker.process.wait(60) == 1
        assert "WRONGTYPE" in worker.log
        assert client.lag()
    redis.delete(clash)
    with Worker(settings):
        assert_exact(settings, first + later)


def test_slots_move_between_primaries_mid_stream(settings, tmp_path):
    with redis_cluster(tmp_path) as nodes:
        settings = replace(settings, redis_url=f"redis+cluster://{nodes[0].address}")
        source, target, _ = clients = [Redis(port=node.port) for node in nodes]
        source_id, target_id = (each.execute_command("CLUSTER", "MYID") for each in clients[:2])
        slots = {key_slot(f"u{n}".encode()) for n in range(60)}
        slots = [s for s in slots | {*range(0, 2000, SLOTS_A_BUCKET)} if s < SLOTS // 3]

        def move_keys(slot, most):
            for key in source.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1000):
                if most or b":bucket:" in key:
                    source.migrate("127.0.0.1", nodes[1].port, key, 0, 5000)

        with Worker(settings) as worker:
            produce(settings, PARTS[0])
            assert_exact(settings, PARTS[0])
            for slot in slots:
                target.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
                source.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
                move_keys(slot, most=slot % 3)
            produce(settings, PARTS[1] + PARTS[2] + PARTS[3])
            worker.wait_for("waiting out an outage")
            for slot in slots:
                move_keys(slot, most=True)
                for each in (target, source, clients[2]):
                    each.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target_id)
            assert_survived(settings)
