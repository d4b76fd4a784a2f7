"""Every command, and the client's bulk calls."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from redis.connection import AbstractConnection

from benchmarks.bench import Bench, publish
from benchmarks.draining import drain
from benchmarks.files import count_lines, write_reviews
from benchmarks.processes import ASSIGNED, FAIRSTARS, WORKER, Arguments, Child, run
from benchmarks.tables import Row, Table, figure
from benchmarks.timing import median_seconds
from benchmarks.verifying import WrongResult
from fairstars.client import Client
from fairstars.settings import Settings
from fairstars.topics import open_topics
from fairstars_app.cli import main
from fairstars_app.local import free_port
from offline.reading import read_reviews


def measure(bench: Bench) -> Iterator[Table]:
    sizes, corpus = bench.sizes, bench.corpus
    small = write_reviews(bench.folder / "small.jsonl", corpus.grown(sizes.small_file))
    consumed = drain(bench, bench.topic(corpus.grown(sizes.small_file)))
    yield _rating_reads(bench, consumed.settings)
    yield _wall_times(bench, consumed.settings, small)
    yield _publishing(bench, consumed.rate)
    yield from _files(bench, small)


def _expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise WrongResult(f"{what} gave {found:,}, not {expected:,}")


def _rating_reads(bench: Bench, settings: Settings) -> Table:
    reviews = bench.corpus.grown(bench.sizes.small_file)
    businesses = list(dict.fromkeys(review.business_id for review in reviews))
    send, rows = AbstractConnection.send_packed_command, []
    with Client(settings) as client:
        for ids in (businesses[:1], businesses[:1000]):
            seconds = median_seconds(lambda ids=ids: client.ratings(ids), 51)
            with patch.object(AbstractConnection, send.__name__, autospec=True) as sends:
                sends.side_effect = send
                _expect("`Client.ratings`", len(client.ratings(ids)), len(ids))
            what = f"`Client.ratings` of {len(ids):,}"
            rows += [figure(what, seconds * 1000, "ms")]
            rows += [figure(what, sends.call_count, "round trips", under=2)]
    return Table("Rating reads", rows)


def _wall_times(bench: Bench, settings: Settings, small: Path) -> Table:
    sizes, folder = bench.sizes, bench.folder
    study = write_reviews(folder / "study.jsonl", bench.corpus.sample(sizes.study))
    reviews = bench.corpus.grown(sizes.small_file)
    review = next((r for r in reviews if r.user_id and r.text), None)
    if review is None:
        raise WrongResult("the commands for users need a review with a user and a text")
    business, user = review.business_id, review.user_id or ""
    quick: list[Arguments] = [
        ["--help"],
        *([name, "--", business] for name in ("rating", "histogram", "helpful", "why")),
        *([name, "--", user] for name in ("user", "history")),
        *([name] for name in ("top", "moved", "harshest", "generous", "status")),
        ["explain", "--", review.text or ""],
        ["tail", "--from-start", "--limit=1"],
        ["dead", "list"],
    ]
    # These run once, and those that change the store come last.
    slow: list[Arguments] = [
        ["export", "--out", folder / "export"],
        ["ratings", small, "--top=10"],
        ["evaluate", study],
        ["train", study, "--out", folder / "model"],
        ["audit"],
        ["rebuild"],
        ["rescore", "--model", folder / "model"],
    ]

    covered = set()

    def timed(arguments: Arguments, repeats: int) -> Row:
        covered.add(arguments[0])
        seconds = [run((*FAIRSTARS, *arguments), settings).seconds for _ in range(repeats)]
        limit = 0.4 if arguments[0] in ("--help", "rating") else None
        return figure(f"`{arguments[0]}`", statistics.median(seconds), "s", under=limit)

    with Child(WORKER, settings) as worker:
        started = worker.wait_for(ASSIGNED)
        rows = [figure("`worker`, until it has partitions", started, "s", under=4)]
        rows += [timed(arguments, sizes.repeats) for arguments in quick]
        rows.append(timed(["erase", "--", user], 1))
    rows += [timed(arguments, 1) for arguments in slow]
    ports = f"--kafka-port={free_port()}", f"--redis-port={free_port()}"
    try:
        rows.append(timed(["up", "--dir", folder / "up", *ports], 1))
    finally:
        rows.append(timed(["down", "--dir", folder / "up"], 1))
    covered.update(("worker", "score", "publish"))
    return Table(
        "Wall time of each command",
        rows,
        f"The store, and the file for `ratings`, hold {sizes.small_file:,} reviews. `evaluate` and "
        f"`train` read {count_lines(study):,}. "
        f"Not timed: {', '.join(sorted(main.commands.keys() - covered))}.",
    )


def _publishing(bench: Bench, consumed: float) -> Table:
    count = bench.sizes.publish
    reviews = list(bench.corpus.grown(count))
    file = write_reviews(bench.folder / "publish.jsonl", reviews)
    by_command, by_client = bench.topic(), bench.topic()
    seconds = {
        "`fairstars publish`": run((*FAIRSTARS, "publish", file), by_command).seconds,
        "`Client.publish_many`": median_seconds(lambda: publish(by_client, reviews), 1),
    }
    rows = [figure("One worker consumes", consumed, "reviews/s")]
    for (name, took), settings in zip(seconds.items(), (by_command, by_client), strict=True):
        with open_topics(settings) as topics:
            _expect(name, sum(topics.ends(settings.topic).values()), count)
        rows.append(figure(name, count / took, "reviews/s", least=round(consumed)))
    return Table("Publishing", rows, f"{count:,} reviews, with start-up and connecting included.")


def _files(bench: Bench, small: Path) -> Iterator[Table]:
    few, many = bench.sizes.small_file, bench.sizes.large_file
    rows = []
    for suffix in ("parquet", "csv", "jsonl"):
        large = write_reviews(bench.folder / f"large.{suffix}", bench.corpus.grown(many))
        began = time.process_time()
        _expect(f"reading {suffix}", sum(1 for _ in read_reviews([str(large)])), many)
        rows.append(figure(f".{suffix}", (time.process_time() - began) / many * 1e6, "us"))
    yield Table(f"Reading {many:,} reviews", rows, "CPU a review.")

    out, used = bench.folder / "scored.jsonl", {}
    for count, file in ((few, small), (many, large)):
        used[count] = run((*FAIRSTARS, "score", file), Settings(), out)
        _expect("`fairstars score`", count_lines(out), count)
    extra = (used[many].cpu_seconds - used[few].cpu_seconds) / (many - few)
    yield Table(
        "`fairstars score`, from JSON lines to a file",
        [
            figure(
                f"CPU a review over {many:,}, with start-up",
                used[many].cpu_seconds / many * 1e6,
                "us",
                under=15,
            ),
            figure(f"CPU for each review beyond the first {few:,}", extra * 1e6, "us"),
            *(figure(f"Peak memory over {n:,}", usage.peak_mb, "MB") for n, usage in used.items()),
            figure("Growth of memory", used[many].peak_mb / used[few].peak_mb, "x", under=1.1),
        ],
    )
