"""A long run of random faults on real servers: `python -m tests.chaos FAULTS SEED [cluster]`.

Shuffled creates, edits, moves, deletes and duplicates are published with no key before each
fault, and now and then a user is hidden or restored. After every 50 faults, Redis and the output
topics must equal a recomputation. Kafka is three brokers, of which one at a time may be down
while other faults strike. Redis is one server, or a Cluster of three primaries.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from redis import Redis
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from fairstars import Client, Settings, Unavailable
from fairstars_app.local import RedisServer
from tests.rigs.kafka_cluster import kafka_cluster
from tests.rigs.proxy import lossy_proxy
from tests.rigs.redis_cluster import redis_cluster
from tests.rigs.reviews import assert_exact, history, produce, records_of
from tests.rigs.worker import Worker, eventually, fairstars

EVENTS_A_FAULT = 100
CHECK_EVERY = 50


class Chaos:
    def __init__(self, kafka, nodes, proxy, draw):
        self.kafka, self.nodes, self.proxy, self.draw = kafka, nodes, proxy, draw
        url = nodes[0].url if proxy else f"redis+cluster://{nodes[0].address}"
        self.settings = Settings(kafka=kafka.address, redis_url=url, session_seconds=3)
        self.workers, self.hidden, self.slowest_exit = [], set(), 0
        self.add_worker()

    def add_worker(self):
        url = self.proxy.url if self.proxy else self.settings.redis_url
        self.workers.append(
            Worker(replace(self.kafka.relayed(self.settings), redis_url=url)).ready()
        )

    def moderate(self):
        user = f"u{self.draw.randrange(10)}"
        with Client(self.settings) as client:
            (client.restore if user in self.hidden else client.hide)(user=user)
        self.hidden ^= {user}

    def hides(self, review):
        return review.user_id in self.hidden

    def some_redis(self):
        return Redis.from_url(self.draw.choice(self.nodes).url)

    def start_again(self, node):
        node.start()
        for each in () if self.proxy else self.nodes:
            eventually(lambda n=each: Redis(port=n.port).cluster("INFO")["cluster_state"] == "ok")

    def take_worker(self):
        if len(self.workers) == 1:
            self.add_worker()
        return self.workers.pop(self.draw.randrange(len(self.workers)))

    def worker_added(self):
        if len(self.workers) == 3:
            self.worker_killed()
        self.add_worker()

    def worker_killed(self):
        self.take_worker().kill()

    def worker_terminated(self):
        worker, began = self.take_worker(), time.monotonic()
        assert worker.stop() == 0, worker.log
        self.slowest_exit = max(self.slowest_exit, time.monotonic() - began)

    def worker_frozen_past_its_session(self):
        worker = self.draw.choice(self.workers)
        worker.freeze()
        time.sleep(self.settings.session_seconds + 1.5)
        worker.wake()

    def redis_killed(self):
        (node := self.draw.choice(self.nodes)).kill()
        self.start_again(node)

    def redis_lost_its_last_writes(self):
        (node := self.draw.choice(self.nodes)).kill()
        journal = max(node.folder.glob("**/*.incr.aof"), key=os.path.getmtime)
        os.truncate(journal, max(0, journal.stat().st_size - self.draw.randrange(2_000_000)))
        self.start_again(node)

    def redis_flushed(self):
        self.some_redis().flushall()

    def scripts_flushed(self):
        self.some_redis().script_flush()

    def redis_out_of_memory(self):
        (redis := self.some_redis()).config_set("maxmemory", 1)
        time.sleep(0.5)
        redis.config_set("maxmemory", 0)

    def reply_lost(self):
        if self.proxy:
            self.proxy.to_lose += 1
        else:  # A Cluster's clients find its nodes by themselves, and so pass any relay by.
            self.some_redis().client_kill_filter(_type="normal")

    def connections_reset(self):
        for _ in range(3):
            self.kafka.reset()
            time.sleep(self.draw.random() / 10)

    def leader_killed(self):
        """It stays down through the faults that follow, until the next broker is to die."""
        self.kafka.heal()
        topic = self.draw.choice([self.settings.topic, self.settings.scored_topic])
        self.kafka.leader(topic, self.draw.randrange(self.settings.partitions)).kill()

    def coordinator_killed(self):
        self.kafka.heal()
        self.kafka.coordinator().kill()


WEIGHTS = {
    Chaos.worker_added: 3,
    Chaos.worker_killed: 4,
    Chaos.worker_terminated: 2,
    Chaos.worker_frozen_past_its_session: 2,
    Chaos.redis_killed: 3,
    Chaos.redis_lost_its_last_writes: 3,
    Chaos.redis_flushed: 1,
    Chaos.scripts_flushed: 2,
    Chaos.redis_out_of_memory: 2,
    Chaos.reply_lost: 3,
    Chaos.connections_reset: 6,
    Chaos.leader_killed: 0.7,
    Chaos.coordinator_killed: 0.5,
}


@contextmanager
def open_redis(folder, cluster):
    """The nodes, and a relay in front of a lone one."""
    if cluster:
        with redis_cluster(folder) as nodes:
            yield nodes, None
    else:
        with RedisServer(folder) as node, lossy_proxy("127.0.0.1", node.port) as proxy:
            yield [node], proxy


@retry(retry=retry_if_exception_type(Unavailable), stop=stop_after_attempt(10), reraise=True)
def publish(settings, events):
    """A publisher too may meet an election. This error comes before any event is sent."""
    produce(settings, events)


def run(faults=200, seed=0, cluster=False):
    draw, began = random.Random(seed), time.monotonic()
    events = history(faults * EVENTS_A_FAULT * 10 // 17, seed, users=3000, businesses=2000)
    plan = draw.choices(list(WEIGHTS), list(WEIGHTS.values()), k=faults)
    seconds = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        kafka_cluster(Path(folder, "kafka")) as kafka,
        open_redis(Path(folder, "redis"), cluster) as redis,
    ):
        chaos, published = Chaos(kafka, *redis, draw), []
        try:
            for number, fault in enumerate(plan, 1):
                struck = time.monotonic()
                publish(chaos.settings, part := events[number - 1 :: faults])
                published += part
                if number % 10 == 5:
                    chaos.moderate()
                fault(chaos)
                seconds[fault] += time.monotonic() - struck
                for worker in chaos.workers:
                    assert worker.process.poll() is None, worker.log
                if number % CHECK_EVERY == 0 or number == faults:
                    assert_exact(chaos.settings, published, timeout=300, hidden=chaos.hides)
                    print(f"{number} faults, {len(published):,} events: exact", flush=True)
            assert records_of(chaos.settings, chaos.settings.dead_topic) == []
            print(fairstars(chaos.settings, "audit").stdout, end="")
            assert fairstars(chaos.settings, "gaps").stdout == ""
        finally:
            for worker in chaos.workers:
                worker.kill()
    for fault, count in Counter(plan).most_common():
        print(f"{count:4} {fault.__name__.replace('_', ' ')}: {seconds[fault] / count:.1f} s each")
    minutes = (time.monotonic() - began) / 60
    print(f"Slowest exit on SIGTERM: {chaos.slowest_exit:.1f} s. In all: {minutes:.0f} minutes.")


if __name__ == "__main__":
    run(*map(int, sys.argv[1:3]), cluster=sys.argv[3:] == ["cluster"])
