"""How the cost changes with the count of reviews, their shape and the count of workers."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.bench import Bench, publish
from benchmarks.corpus import HEAVY_BUSINESS, HEAVY_USER, describe_shape
from benchmarks.draining import Run, drain
from benchmarks.tables import Row, Table, figure
from benchmarks.timing import median_seconds
from benchmarks.verifying import WrongResult
from fairstars.client import Client

_NOTE = "One run each, with CPU in microseconds a review."


def measure(bench: Bench) -> Iterator[Table]:
    runs: dict[str, Run] = {}
    yield from _counts(bench, runs)
    yield from _shapes(bench, runs)
    calls = [ms for run in runs.values() for ms in run.slow_calls_ms]
    yield Table(
        "Redis's slowest calls",
        [
            figure("Slowest call in any run above", max(calls, default=0), "ms", under=10),
            figure("Calls over 10 ms", sum(ms > 10 for ms in calls), "calls"),
            figure("Calls over 0.5 ms", len(calls), "calls"),
        ],
        "SLOWLOG counts wall time, and so any time that Redis waited for a core.",
    )


def _counts(bench: Bench, runs: dict[str, Run]) -> Iterator[Table]:
    """One topic grows through every size, and is read from its start at each."""
    sizes, corpus, topic = bench.sizes, bench.corpus, bench.topic()
    held = copies = 0
    whole: dict[int, Run] = {}
    for count in sorted({*sizes.scale, sizes.workers, sizes.backlog}):
        publish(topic, corpus.grown(count - held, copies))
        copies += math.ceil((count - held) / len(corpus.reviews))
        held = count
        if count in (*sizes.scale, sizes.workers):
            whole[count] = runs[f"{count:,} reviews"] = drain(bench, topic)
        if count == sizes.workers:
            two = runs[f"{count:,} reviews, two workers"] = drain(bench, topic, workers=2)
        if count == sizes.backlog:
            backlog = whole.get(count) or drain(bench, topic, stop_at=count // 5)
            runs.setdefault(f"The start of a backlog of {count:,}", backlog)
    yield Table("Counts and workers", [run.row(name) for name, run in runs.items()], _NOTE)

    fewest, *larger = sorted(set(sizes.scale))
    most = max(sizes.scale)
    rows = [
        figure(f"CPU a review, {n:,} against {fewest:,}", ratio, "x", under=1.3)
        for n, ratio in ((n, whole[n].cost / whole[fewest].cost) for n in larger)
    ]
    under = f"under a backlog of {sizes.backlog:,}"
    rows += [
        figure(f"Worker's peak memory {under}", max(backlog.worker_mb), "MB", under=500),
        figure(f"Its growth {under}", _growth(backlog), "x", under=1.1),
        figure(f"Its growth through all of {most:,}", _growth(whole[most]), "x", under=1.1),
        figure("Two workers against one", two.rate / whole[sizes.workers].rate, "x"),
        figure(
            f"Redis, at {most:,} reviews of the file's own shape",
            whole[most].redis_bytes,
            "bytes a review",
            under=300,
        ),
    ]
    yield Table(
        "Scaling",
        rows,
        "CPU is the worker's, Redis's and Kafka's together. Growth is the peak of a whole run "
        "against that of its first half. A copy of the file adds two or three bytes to each id.",
    )


def _growth(run: Run) -> float:
    return max(run.worker_mb) / max(run.worker_mb[: len(run.worker_mb) // 2])


def _shapes(bench: Bench, runs: dict[str, Run]) -> Iterator[Table]:
    sizes, corpus = bench.sizes, bench.corpus
    heavy = f"A user with {sizes.heavy_user:,} and a business with {sizes.heavy_business:,}"
    shapes = {
        "Dense": corpus.dense(sizes.shape),
        "Texts of 20 characters": corpus.with_length(sizes.shape, 20),
        "Texts of 20,000 characters": corpus.with_length(sizes.long_texts, 20_000),
        heavy: corpus.heavy(sizes.heavy_user, sizes.heavy_business),
    }
    for name, reviews in shapes.items():
        runs[name] = drain(bench, bench.topic(reviews))
    yield Table("Other shapes", [runs[name].row(name) for name in shapes], _NOTE)

    dense = f"Redis, on the dense shape: {describe_shape(corpus.dense(sizes.shape))}"
    yield Table(
        "Dense reviews", [figure(dense, runs["Dense"].redis_bytes, "bytes a review", under=300)]
    )
    with Client(runs[heavy].settings) as client:
        yield Table(f"{heavy}: queries", _heavy_queries(bench, client))


def _heavy_queries(bench: Bench, client: Client) -> list[Row]:
    rating = client.rating(HEAVY_BUSINESS)
    if rating is None or rating.count != bench.sizes.heavy_business:
        raise WrongResult(f"the large business has {rating}")
    queries: list[tuple[Callable[[str], object], str]] = [
        (client.rating, HEAVY_BUSINESS),
        (client.star_counts, HEAVY_BUSINESS),
        (client.most_helpful, HEAVY_BUSINESS),
        (client.why, HEAVY_BUSINESS),
        (client.user, HEAVY_USER),
        (client.user_reviews, HEAVY_USER),
    ]
    return [
        figure(f"`Client.{query.__name__}`", median_seconds(partial(query, id), 3) * 1000, "ms")
        for query, id in queries
    ]
