"""A long run of random faults on real servers: `python -m tests.chaos [FAULTS] [SEED]`.

Shuffled creates, edits, moves, deletes and duplicates are published with no key before each
fault. After every 25 faults, Redis and the scored topic must equal a recomputation.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace

from redis import Redis

from fairstars_app.local import LocalServers
from tests.rigs.proxy import lossy_proxy
from tests.rigs.reviews import assert_exact, history, produce, records_of
from tests.rigs.worker import Worker, fairstars

EVENTS_A_FAULT = 500
CHECK_EVERY = 25


class Chaos:
    def __init__(self, servers, proxy, draw):
        self.servers, self.proxy, self.draw = servers, proxy, draw
        self.settings = servers.settings(session_seconds=3)
        self.redis = Redis.from_url(servers.redis.url)
        self.workers, self.slowest_exit = [], 0
        self.add_worker()

    def add_worker(self):
        self.workers.append(Worker(replace(self.settings, redis_url=self.proxy.url)).ready())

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
        self.servers.redis.kill()
        self.servers.redis.start()

    def redis_lost_its_last_writes(self):
        self.servers.redis.kill()
        journal = max(self.servers.redis.folder.glob("**/*.incr.aof"), key=os.path.getmtime)
        os.truncate(journal, max(0, journal.stat().st_size - self.draw.randrange(2_000_000)))
        self.servers.redis.start()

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

    def kafka_killed(self):
        self.servers.kafka.kill()
        self.servers.kafka.start()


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
    Chaos.kafka_killed: 1,
}


def run(faults=200, seed=0):
    draw, began = random.Random(seed), time.monotonic()
    events = history(faults * EVENTS_A_FAULT * 10 // 17, seed, users=3000, businesses=2000)
    plan = draw.choices(list(WEIGHTS), list(WEIGHTS.values()), k=faults)
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalServers(folder) as servers,
        lossy_proxy("127.0.0.1", servers.redis.port) as proxy,
    ):
        chaos, published = Chaos(servers, proxy, draw), []
        try:
            for number, fault in enumerate(plan, 1):
                produce(chaos.settings, part := events[number - 1 :: faults])
                published += part
                fault(chaos)
                for worker in chaos.workers:
                    assert worker.process.poll() is None, worker.log
                if number % CHECK_EVERY == 0 or number == faults:
                    assert_exact(chaos.settings, published, timeout=300)
                    print(f"{number} faults, {len(published):,} events: exact", flush=True)
            assert records_of(chaos.settings, chaos.settings.dead_topic) == []
            print(fairstars(chaos.settings, "audit").stdout, end="")
        finally:
            for worker in chaos.workers:
                worker.kill()
    for name, count in Counter(fault.__name__ for fault in plan).most_common():
        print(f"{count:4} {name.replace('_', ' ')}")
    minutes = (time.monotonic() - began) / 60
    print(f"Slowest exit on SIGTERM: {chaos.slowest_exit:.1f} s. In all: {minutes:.0f} minutes.")


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
