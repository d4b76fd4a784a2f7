"""A long run of random faults on real servers: `python -m tests.chaos [FAULTS] [SEED]`.

Shuffled creates, edits, moves, deletes and duplicates are published with no key before each
fault. After every 25 faults, Redis and the scored topic must equal a recomputation. Kafka is
three brokers, of which one at a time may be down while other faults strike.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from redis import Redis

from fairstars import Settings
from fairstars_app.local import RedisServer
from tests.rigs.kafka_cluster import kafka_cluster
from tests.rigs.proxy import lossy_proxy
from tests.rigs.reviews import assert_exact, history, produce, records_of
from tests.rigs.worker import Worker, fairstars

EVENTS_A_FAULT = 500
CHECK_EVERY = 25


class Chaos:
    def __init__(self, kafka, redis_server, proxy, draw):
        self.kafka, self.redis_server, self.proxy, self.draw = kafka, redis_server, proxy, draw
        self.settings = Settings(kafka=kafka.address, redis_url=redis_server.url, session_seconds=3)
        self.redis = Redis.from_url(redis_server.url)
        self.workers, self.slowest_exit = [], 0
        self.add_worker()

    def add_worker(self):
        relayed = replace(self.kafka.relayed(self.settings), redis_url=self.proxy.url)
        self.workers.append(Worker(relayed).ready())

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
        self.redis_server.kill()
        self.redis_server.start()

    def redis_lost_its_last_writes(self):
        self.redis_server.kill()
        journal = max(self.redis_server.folder.glob("**/*.incr.aof"), key=os.path.getmtime)
        os.truncate(journal, max(0, journal.stat().st_size - self.draw.randrange(2_000_000)))
        self.redis_server.start()

    def redis_flushed(self):
        self.redis.flushall()

    def scripts_flushed(self):
        self.redis.script_flush()

    def redis_out_of_memory(self):
        self.redis.config_set("maxmemory", 1)
        time.sleep(0.5)
        self.redis.config_set("maxmemory", 0)

    def reply_lost(self):
        self.proxy.to_lose += 1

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


def run(faults=200, seed=0):
    draw, began = random.Random(seed), time.monotonic()
    events = history(faults * EVENTS_A_FAULT * 10 // 17, seed, users=3000, businesses=2000)
    plan = draw.choices(list(WEIGHTS), list(WEIGHTS.values()), k=faults)
    seconds = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        kafka_cluster(Path(folder, "kafka")) as kafka,
        RedisServer(Path(folder, "redis")) as redis,
        lossy_proxy("127.0.0.1", redis.port) as proxy,
    ):
        chaos, published = Chaos(kafka, redis, proxy, draw), []
        try:
            for number, fault in enumerate(plan, 1):
                struck = time.monotonic()
                produce(chaos.settings, part := events[number - 1 :: faults])
                published += part
                fault(chaos)
                seconds[fault] += time.monotonic() - struck
                for worker in chaos.workers:
                    assert worker.process.poll() is None, worker.log
                if number % CHECK_EVERY == 0 or number == faults:
                    assert_exact(chaos.settings, published, timeout=300)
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
    run(*map(int, sys.argv[1:]))
