"""How the cost changes with the count of reviews, and with the length of their texts."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.builds import baseline
from benchmarks.draining import Run, drain
from benchmarks.processes import FAIRSTARS, run
from benchmarks.tables import Table, figure

_MOST_CHECKED = 1_000_000  # Beyond this, a recomputation needs more memory than the run.


def measure(bench: Bench) -> Iterator[Table]:
    sizes, corpus = bench.sizes, bench.corpus
    texts = {20: sizes.backlog, 20_000: sizes.long_texts}
    yield Table(
        "Short and long texts",
        [
            drain(bench, bench.backlog(partial(corpus.with_length, count, length)), workers=1).row(
                f"{length:,} characters"
            )
            for length, count in texts.items()
        ],
    )

    runs: dict[int, Run] = {}
    for count in sorted(set(sizes.scale)):
        backlog = bench.backlog(partial(corpus.grown, count))
        is_modest, rows = count <= _MOST_CHECKED, []
        if bench.baseline and is_modest:
            earlier = baseline(bench.baseline)
            rows.append(drain(bench, backlog, earlier, checked=False).row(earlier.name))
        runs[count] = drain(bench, backlog, checked=is_modest)
        yield Table(f"{count:,} reviews", [runs[count].row("Fairstars"), *rows])
        if is_modest and count > min(sizes.scale):
            yield _passes(runs[count])
    fewest, *larger = runs
    memory = runs[max(runs)].worker_mb
    growth = max(memory) / max(memory[: (len(memory) + 1) // 2])
    yield Table(
        "Scaling",
        [
            *(
                figure(f"CPU a review, {n:,} against {fewest:,}", ratio, "x", under=1.15)
                for n, ratio in ((n, runs[n].cost / runs[fewest].cost) for n in larger)
            ),
            figure(f"Growth of the workers' memory through {max(runs):,}", growth, "x", under=1.1),
        ],
        "CPU is the workers', Redis's and Kafka's together. Growth is the peak of a whole run "
        "against that of its first half. A copy of the file adds two or three bytes to each id.",
    )


def _passes(loaded: Run) -> Table:
    rows = []
    for command in ("audit", "rebuild"):
        for count in "12":
            took = run((*FAIRSTARS, command, "--processes", count), loaded.settings)
            name = f"`{command} --processes {count}`"
            rows.append(figure(name, took.seconds, "s") | {"CPU s": took.cpu_seconds})
    return Table(f"Passes over {loaded.events:,} stored reviews", rows)
