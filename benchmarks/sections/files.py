"""Publishing, reading files, and scoring them with no servers."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, publish
from benchmarks.draining import drain
from benchmarks.files import count_lines, write_reviews
from benchmarks.processes import FAIRSTARS, run
from benchmarks.tables import Table, figure
from benchmarks.timing import median_seconds
from benchmarks.verifying import expect
from fairstars.kafka.topics import open_topics
from fairstars.settings import Settings
from offline.reading import read_reviews


def measure(bench: Bench) -> Iterator[Table]:
    yield _publishing(bench, drain(bench, bench.plain(), checked=False).rate)
    small = write_reviews(bench.folder / "small.jsonl", bench.corpus.grown(bench.sizes.stored))
    yield from _files(bench, small)


def _publishing(bench: Bench, consumed: float) -> Table:
    count = bench.sizes.backlog
    reviews = list(bench.corpus.grown(count))
    file = write_reviews(bench.folder / "publish.jsonl", reviews)
    by_command, by_client = bench.topic(), bench.topic()
    seconds = {
        "`fairstars publish`": run((*FAIRSTARS, "publish", file), by_command).seconds,
        "`Client.publish_many`": median_seconds(lambda: publish(by_client, reviews), 1),
    }
    rows = [figure("Two workers consume", consumed, "reviews/s")]
    for (name, took), settings in zip(seconds.items(), (by_command, by_client), strict=True):
        with open_topics(settings) as topics:
            expect(name, sum(topics.ends(settings.topic).values()), count)
        rows.append(figure(name, count / took, "reviews/s", least=round(consumed)))
    return Table("Publishing", rows, f"{count:,} reviews, with start-up and connecting included.")


def _files(bench: Bench, small: Path) -> Iterator[Table]:
    few, many = bench.sizes.stored, bench.sizes.large_file
    rows = []
    for suffix in ("parquet", "csv", "jsonl"):
        large = write_reviews(bench.folder / f"large.{suffix}", bench.corpus.grown(many))
        began = time.process_time()
        expect(f"reading {suffix}", sum(1 for _ in read_reviews([str(large)])), many)
        rows.append(figure(f".{suffix}", (time.process_time() - began) / many * 1e6, "us"))
    yield Table(f"Reading {many:,} reviews", rows, "CPU a review.")

    out, used = bench.folder / "scored.jsonl", {}
    for count, file in ((few, small), (many, large)):
        used[count] = run((*FAIRSTARS, "score", file), Settings(), out)
        expect("`fairstars score`", count_lines(out), count)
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
