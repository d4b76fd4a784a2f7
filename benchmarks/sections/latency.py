"""From publishing to each result, at a steady rate.

Nothing polls: a Kafka consumer sees scored events, and Redis's keyspace notifications tell when a
probe's rating is written. A probe is a new user's third review. All three give one star to a text
of praise, so the third, which is the first to earn a bias, must move the first one's business.
"""

import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import msgspec
from confluent_kafka import Producer
from msgspec.structs import replace
from redis import Redis

from benchmarks.bench import Bench
from benchmarks.builds import OURS, Pipeline, baseline
from benchmarks.draining import settler, started, warm_up
from benchmarks.processes import ASSIGNED, cpu_seconds
from benchmarks.tables import Row, Table, figure
from benchmarks.verifying import WrongResult, open_reader
from fairstars.events import Review
from fairstars.model import Model
from fairstars.settings import Settings
from fairstars.store.keys import Keys

_RATE = 1000
_PROBE_EVERY = 10
_LEAD_IN = _RATE  # reviews that are not counted, while connections open
_PATIENCE_SECONDS = 20

Times = dict[bytes, float]


def measure(bench: Bench) -> Iterator[Table]:
    warm_up(bench)
    for pipeline in (OURS, *([baseline(bench.baseline)] if bench.baseline else [])):
        yield _latency(bench, pipeline)


def _latency(bench: Bench, pipeline: Pipeline) -> Table:
    stream = list(bench.corpus.grown(_LEAD_IN + bench.sizes.latency_seconds * _RATE))
    praise = [(scored.predicted_stars or 0) > 3 for scored in Model.load().score(stream)]
    probes = [i for i in range(_LEAD_IN, len(stream), _PROBE_EVERY) if praise[i]]
    earlier = []
    for i in probes:
        review = replace(stream[i], user_id=f"probe-{i}", stars=1)
        for name in (f"probe-{i}-0", f"probe-{i}-2"):
            earlier.append(replace(review, review_id=name, business_id=name))
        stream[i] = replace(review, business_id=f"probe-{i}-1")

    settings = bench.afresh(bench.topic(earlier))
    key = partial(Keys(settings.redis_prefix).public, "business")
    ids = {i: stream[i].review_id.encode() for i in range(_LEAD_IN, len(stream))}
    other, reviewed = (
        {i: f"__keyspace@0__:{key(f'probe-{i}-{n}')}".encode() for i in probes} for n in range(2)
    )
    with (
        started(pipeline, settings) as [worker],
        Redis.from_url(settings.redis_url) as redis,
        redis.pubsub(ignore_subscribe_messages=True) as notices,
        closing(open_reader(settings, settings.scored_topic)) as consumer,
        ThreadPoolExecutor(2) as threads,
    ):
        worker.wait_for(ASSIGNED)
        with settler(pipeline, settings) as judge:
            judge.finish()
        redis.config_set("notify-keyspace-events", "Kh")
        notices.subscribe(*reviewed.values(), *other.values())

        probe_of = {name: i for names in (other, reviewed) for i, name in names.items()}
        sent: list[float] = []

        def next_scored() -> bytes | None:
            message = consumer.poll(0.2)
            return None if message is None else message.key()

        def next_rated() -> bytes | None:
            notice = notices.get_message(timeout=0.2)
            # A new calibration rewrites a business too, and may do so before its probe is sent.
            return notice["channel"] if notice and probe_of[notice["channel"]] < len(sent) else None

        over = threading.Event()
        scored = threads.submit(_watch, next_scored, set(ids.values()), over)
        rated = threads.submit(_watch, next_rated, {*reviewed.values(), *other.values()}, over)
        try:
            before = cpu_seconds(worker.process), time.process_time()
            taken = _publish_steadily(settings, stream, sent)
            used = cpu_seconds(worker.process) - before[0], time.process_time() - before[1]
            seen = scored.result(_PATIENCE_SECONDS) | rated.result(_PATIENCE_SECONDS)
        except TimeoutError:
            raise WrongResult("some reviews were never scored, or never rated") from None
        finally:
            over.set()

    def delays(what: str, awaited: dict[int, bytes], p50: int | None, p99: int) -> list[Row]:
        times = [(seen[name] - sent[i]) * 1000 for i, name in awaited.items()]
        if min(times) <= 0:
            raise WrongResult(f"a probe of {what} fired before its review was published")
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        return [
            figure(f"Publish to {what}, p50", cuts[49], "ms", under=p50),
            figure(f"Publish to {what}, p99", cuts[98], "ms", under=p99),
        ]

    seconds = sent[-1] - sent[0]
    return Table(
        f"{pipeline.name}: latency at {len(stream) / seconds:,.0f} reviews/s",
        [
            *delays("scored", ids, 10, 20),
            *delays("the reviewed business's rating", reviewed, None, 20),
            *delays("the author's other business", other, None, 1000),
            figure(
                "Publish to Kafka's confirmation, p50", statistics.median(taken[_LEAD_IN:]), "ms"
            ),
            figure("Worker CPU", used[0] / seconds * 100, "% of a core", under=33),
            figure("Publisher's and probes' CPU", used[1] / seconds * 100, "% of a core"),
        ],
        f"{len(ids):,} reviews, published one by one through confluent-kafka. "
        f"{len(probes):,} of them probe the ratings.",
    )


def _publish_steadily(
    settings: Settings, reviews: Sequence[Review], sent: list[float]
) -> list[float]:
    """Note in `sent` when each is handed over. Returns the ms that Kafka took to confirm each."""
    taken: list[float] = []
    producer = Producer(
        {
            "bootstrap.servers": settings.kafka,
            "linger.ms": 0,
            # As Kafka's Java client has it. With no limit, a busy broker queues up lone records.
            "max.in.flight": 5,
            "socket.nagle.disable": True,
            "on_delivery": lambda _, message: taken.append(message.latency() * 1000),
        }
    )
    producer.list_topics(settings.topic, 10)
    began = time.perf_counter()
    for i, review in enumerate(reviews):
        time.sleep(max(0, began + i / _RATE - time.perf_counter()))
        sent.append(time.perf_counter())
        producer.produce(settings.topic, msgspec.json.encode(review), review.review_id)
        producer.poll(0)
    producer.flush(_PATIENCE_SECONDS)
    return taken


def _watch(receive: Callable[[], bytes | None], names: set[bytes], over: threading.Event) -> Times:
    """When each of the names first arrived."""
    times: Times = {}
    while len(times) < len(names) and not over.is_set():
        if (name := receive()) and name in names:
            times.setdefault(name, time.perf_counter())
    return times
