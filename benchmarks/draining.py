"""Time a pipeline as it works through a preloaded topic.

The clock starts when a worker is given partitions, so that no start-up counts. It stops when Kafka
has the last scored event and every rating has settled. For a peer that does not log the former,
it starts at the first scored event, and leaves out the reviews that were scored by then.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

from benchmarks import settling
from benchmarks.bench import Backlog, Bench
from benchmarks.builds import OURS, Pipeline
from benchmarks.peers.store import outdated_key
from benchmarks.processes import ASSIGNED, HERE, Child, cpu_seconds, megabytes
from benchmarks.tables import Row
from benchmarks.verifying import expect, verify
from fairstars.kafka.topics import open_topics
from fairstars.settings import Settings
from fairstars.store.database import Database

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.5
_STALLED_SECONDS = 600
_SLOW_MICROSECONDS = 500


class Cpu(NamedTuple):
    """Microseconds a review."""

    worker: float
    redis: float
    kafka: float
    harness: float


@dataclass
class Run:
    settings: Settings
    workers: int
    events: int
    rate: float
    settling: float  # seconds, after the last scored event
    cpu: Cpu
    busiest_primary: float  # microseconds a review
    worker_mb: list[float]  # through the run
    redis_bytes: float  # a review
    slow_calls_ms: list[float]
    logs: str

    @property
    def cost(self) -> float:
        return self.cpu.worker + self.cpu.redis + self.cpu.kafka

    def row(self, name: str) -> Row:
        return {
            "Run": name,
            "Workers": self.workers,
            "Events": self.events,
            "Events/s": self.rate,
            "Settling s": self.settling,
            "Worker us": self.cpu.worker,
            "Redis us": self.cpu.redis,
            "Kafka us": self.cpu.kafka,
            "Harness us": self.cpu.harness,
            "Workers' peak MB": max(self.worker_mb),
            "Redis bytes": self.redis_bytes,
            "Slowest call ms": max(self.slow_calls_ms, default="under 0.5"),
            "Calls over 10 ms": sum(ms > 10 for ms in self.slow_calls_ms),
        } | ({"Note": "rebalanced"} if self.logs.count(ASSIGNED) > self.workers else {})


def drain(
    bench: Bench,
    backlog: Backlog,
    pipeline: Pipeline = OURS,
    workers: int = 2,
    *,
    cluster: int = 0,
    checked: bool = True,
) -> Run:
    """Score a topic into an empty Redis, whose state lasts until the next run."""
    warm_up(bench)
    settings, total = bench.afresh(backlog.settings, cluster=cluster), backlog.events
    with ExitStack() as stack:
        topics = stack.enter_context(open_topics(settings))
        nodes = stack.enter_context(closing(Database(settings))).primaries()
        for node in nodes:
            node.config_set("slowlog-log-slower-than", _SLOW_MICROSECONDS)
            node.config_set("slowlog-max-len", 1_000_000)
        empty = sum(map(_stored_bytes, nodes))

        judge = pipeline.checkout and stack.enter_context(settler(pipeline, settings))
        children = stack.enter_context(started(pipeline, settings, workers))
        groups = [
            [child.process for child in children],
            [psutil.Process(server.pid) for server in bench.redis_servers],
            [psutil.Process(bench.servers.kafka.pid)],
            [psutil.Process(), *([judge.process] if judge else [])],
        ]
        memory: list[float] = []

        def scored() -> int:
            memory.append(sum(megabytes(child.process) for child in children))
            return sum(topics.ends(settings.scored_topic).values())

        def settled() -> bool:
            if not judge:
                return not nodes[0].exists(outdated_key(settings))
            judge.check_alive()
            return settling.SETTLED in judge.log

        def clocks() -> list[float]:
            ended = sum(psutil.Process().cpu_times()[2:4])
            used = [sum(map(cpu_seconds, group)) for group in groups]
            return [time.perf_counter(), *used[:-1], used[-1] - ended, *map(cpu_seconds, groups[1])]

        _await(lambda: any(ASSIGNED in child.log for child in children) or scored(), children)
        first = scored()
        if first > total / 2:
            raise RuntimeError(f"{total:,} reviews are too few to time {pipeline.name}")
        del memory[:-1]
        before = clocks()
        _follow(scored, first, backlog.reviews, children)
        scored_at = time.perf_counter()
        _await(settled, children)
        after = clocks()
        seconds, *cpu = (now - then for now, then in zip(after, before, strict=True))

        slow = [entry["duration"] / 1000 for node in nodes for entry in node.slowlog_get(-1)]
        for node in nodes:
            node.slowlog_reset()
        timed = total - first
        run = Run(
            settings,
            workers,
            total,
            timed / seconds,
            after[0] - scored_at,
            Cpu(*(used / timed * 1e6 for used in cpu[: len(groups)])),
            max(cpu[len(groups) :]) / timed * 1e6,
            memory,
            (sum(map(_stored_bytes, nodes)) - empty) / backlog.live,
            slow,
            "".join(child.log for child in children),
        )
        if judge:
            judge.finish()
            expect(pipeline.name, int(judge.log.split(settling.LIVE)[1]), backlog.live)
    if checked:
        verify(settings, backlog.replay(), pipeline.check)
    return run


def by_turns(bench: Bench, *kinds: Callable[..., Run]) -> list[Run]:
    """The median run of each `drain`. They take turns, as a shared machine's speed drifts."""
    rounds = [[kind(checked=not n) for kind in kinds] for n in range(bench.sizes.repeats)]
    return [
        sorted(runs, key=lambda r: r.rate)[len(runs) // 2] for runs in zip(*rounds, strict=True)
    ]


def settler(pipeline: Pipeline, settings: Settings) -> Child:
    """A process that logs when a checkout's workers are done, and ends at `finish`."""
    return Child(("-P", settling.__file__), settings, checkout=pipeline.checkout or HERE)


@contextmanager
def started(pipeline: Pipeline, settings: Settings, workers: int = 1) -> Iterator[list[Child]]:
    with ExitStack() as stack:
        checkout = pipeline.checkout or HERE
        children = [
            stack.enter_context(Child(pipeline.arguments, settings, checkout=checkout))
            for _ in range(workers)
        ]
        # Stopped one by one, each would wait for the others to take over its partitions.
        for child in children:
            stack.callback(child.terminate)
        yield children


def warm_up(bench: Bench) -> None:
    """Once: let the JVM compile its hot paths, and the worker fill its cache of compiled code."""
    if not bench.is_warm:
        bench.is_warm = True
        backlog = bench.backlog(lambda: bench.corpus.grown(bench.sizes.warm_up))
        drain(bench, backlog, workers=1, checked=False)


def _await(condition: Callable[[], int], children: Sequence[Child]) -> int:
    deadline = time.monotonic() + _STALLED_SECONDS
    while not (result := condition()):
        for child in children:
            child.check_alive()
        if time.monotonic() > deadline:
            raise children[0].failure("stalled")
        time.sleep(_SHORTEST_PAUSE)
    return result


def _follow(scored: Callable[[], int], first: int, total: int, children: Sequence[Child]) -> None:
    """Wait for `total` scored events. Polls take CPU, so they are rare until the end is near."""
    began = moved_at = time.monotonic()
    count, pause = first, 0.05
    while count < total:
        time.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
        for child in children:
            child.check_alive()
        previous, count, now = count, scored(), time.monotonic()
        if count > previous:
            moved_at, pause = now, (total - count) * (now - began) / (count - first) / 3
        elif now > moved_at + _STALLED_SECONDS / 10:
            raise children[0].failure(f"stalled at {count:,} of {total:,}")


def _stored_bytes(node: Any) -> int:
    memory = node.info("memory")
    buffers = memory["mem_clients_normal"] + memory["mem_aof_buffer"]
    return memory["used_memory"] - buffers
