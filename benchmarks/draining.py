"""Time a pipeline as it works through a preloaded topic.

The clock starts at the first scored event, so that no pipeline's start-up counts, and neither do
the reviews scored by then. It stops when Kafka has the last one and every rating has settled.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from benchmarks.bench import Bench
from benchmarks.processes import ASSIGNED, WORKER, Arguments, Child, cpu_seconds, megabytes
from benchmarks.tables import Row
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.progress import dirty_shards
from fairstars.store.queries import Queries
from fairstars.topics import open_topics

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.5
_STALLED_SECONDS = 120
_SLOW_MICROSECONDS = 500


class Pipeline(NamedTuple):
    name: str
    arguments: Arguments
    sweeps: bool = True  # If not, its ratings are final before it publishes.


OURS = Pipeline("Fairstars", WORKER)


class Cpu(NamedTuple):
    """Microseconds a review."""

    worker: float
    redis: float
    kafka: float
    harness: float


@dataclass
class Run:
    settings: Settings
    reviews: int
    rate: float
    cpu: Cpu
    worker_mb: list[float]  # through the run
    redis_bytes: float  # a review
    slow_calls_ms: list[float]

    @property
    def cost(self) -> float:
        return self.cpu.worker + self.cpu.redis + self.cpu.kafka

    def row(self, name: str) -> Row:
        return {
            "Run": name,
            "Reviews": self.reviews,
            "Reviews/s": self.rate,
            "Worker us": self.cpu.worker,
            "Redis us": self.cpu.redis,
            "Kafka us": self.cpu.kafka,
            "Harness us": self.cpu.harness,
            "Worker peak MB": max(self.worker_mb),
            "Redis bytes a review": self.redis_bytes,
            "Slowest Redis call ms": max(self.slow_calls_ms, default="under 0.5"),
        }


def drain(
    bench: Bench,
    topic: Settings,
    pipeline: Pipeline = OURS,
    workers: int = 1,
    stop_at: int | None = None,
) -> Run:
    """Score a topic into an empty Redis, whose state lasts until the next run.

    With `stop_at`, the run is cut off after that many reviews, unsettled.
    """
    warm_up(bench)
    settings = bench.afresh(topic)
    with ExitStack() as stack:
        topics = stack.enter_context(open_topics(settings))
        database = stack.enter_context(closing(Database(settings)))
        redis = database.redis
        redis.config_set("slowlog-log-slower-than", _SLOW_MICROSECONDS)
        redis.config_set("slowlog-max-len", 1_000_000)
        empty = _stored_bytes(database)
        total = stop_at or sum(topics.ends(settings.topic).values())

        children = [
            stack.enter_context(Child(pipeline.arguments, settings)) for _ in range(workers)
        ]
        servers = bench.servers.redis.pid, bench.servers.kafka.pid
        groups = [[child.process for child in children]]
        groups += [[psutil.Process(pid)] for pid in (*servers, None)]
        memory: list[float] = []

        def scored() -> int:
            for child in children:
                child.check_alive()
            memory.append(sum(megabytes(child.process) for child in children))
            return sum(topics.ends(settings.scored_topic).values())

        def settled() -> bool:
            # Repeated events could make up the count of scored ones early.
            stored = Queries(database).overview().reviews
            return stored == total and not dirty_shards(database, database.keys.shards)

        def clocks() -> list[float]:
            return [time.perf_counter(), *(sum(map(cpu_seconds, group)) for group in groups)]

        if workers > 1:
            for child in children:
                child.wait_for(ASSIGNED)
        first = _await(scored, children)
        if first > total * 0.75:
            raise RuntimeError(f"{total:,} reviews are too few to time {pipeline.name}")
        del memory[:-1]
        before = clocks()
        last = _follow(scored, first, total, children)
        if pipeline.sweeps and not stop_at:
            _await(settled, children)
        seconds, *cpu = (now - then for now, then in zip(clocks(), before, strict=True))

        reviews = last if stop_at else total
        slow = [entry["duration"] / 1000 for entry in redis.slowlog_get(-1)]
        redis.slowlog_reset()
        return Run(
            settings,
            reviews,
            (reviews - first) / seconds,
            Cpu(*(used / (reviews - first) * 1e6 for used in cpu)),
            memory,
            (_stored_bytes(database) - empty) / reviews,
            slow,
        )


def warm_up(bench: Bench) -> None:
    """Once: let the JVM compile its hot paths, and the worker fill its cache of compiled code."""
    if not bench.is_warm:
        bench.is_warm = True
        drain(bench, bench.topic(bench.corpus.grown(bench.sizes.warm_up)))


def _await(condition: Callable[[], int], children: Sequence[Child]) -> int:
    deadline = time.monotonic() + _STALLED_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise children[0].failure("stalled")
        time.sleep(_SHORTEST_PAUSE)
    return result


def _follow(scored: Callable[[], int], first: int, total: int, children: Sequence[Child]) -> int:
    """Wait for `total` scored events. Polls take CPU, so they are rare until the end is near."""
    began = moved_at = time.monotonic()
    count, pause = first, 0.05
    while count < total:
        time.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
        previous, count, now = count, scored(), time.monotonic()
        if count > previous:
            moved_at, pause = now, (total - count) * (now - began) / (count - first) / 3
        elif now > moved_at + _STALLED_SECONDS:
            raise children[0].failure(f"stalled at {count:,} of {total:,}")
    return count


def _stored_bytes(database: Database) -> int:
    memory = database.redis.info("memory")
    buffers = memory["mem_clients_normal"] + memory["mem_aof_buffer"]
    return memory["used_memory"] - buffers
