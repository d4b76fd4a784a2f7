"""A Cluster, edits and deletes, and one business that every worker writes to."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.builds import OURS, baseline
from benchmarks.conflicts import conflict_share
from benchmarks.draining import by_turns, drain
from benchmarks.tables import Table, figure

_COUNTING = OURS._replace(arguments=("-m", "benchmarks.conflicts", "worker"))


def measure(bench: Bench) -> Iterator[Table]:
    yield from _cluster(bench)
    yield from _edits_and_contention(bench)


def _cluster(bench: Bench) -> Iterator[Table]:
    plain = partial(drain, bench, bench.plain())
    kinds = {"One server": plain} | {
        f"{count} primaries": partial(plain, cluster=count) for count in (3, 6)
    }
    if bench.baseline:
        few = bench.backlog(lambda: bench.corpus.grown(bench.sizes.baseline_cluster))
        kinds["Baseline, 3 primaries"] = partial(
            drain, bench, few, baseline(bench.baseline), cluster=3
        )
    one, three, _, *earlier = runs = by_turns(bench, *kinds.values())
    yield Table(
        f"{bench.corpus.file.name}: a Cluster",
        [
            run.row(name) | {"Busiest primary us": run.busiest_primary}
            for name, run in zip(kinds, runs, strict=True)
        ],
        "Where each has a core of its own, the busiest primary is what limits the rate.",
    )
    yield Table(
        "Three primaries: the targets",
        [
            figure("CPU a review, against one server", three.cost / one.cost, "x", under=1.3),
            figure("Redis's CPU", three.cpu.redis, "us a review", under=13),
            *(figure("Against the baseline", three.rate / r.rate, "x", least=6) for r in earlier),
        ],
        "CPU is the workers', Redis's and Kafka's.",
    )


def _edits_and_contention(bench: Bench) -> Iterator[Table]:
    corpus, count = bench.corpus, bench.sizes.backlog
    two, edited, four, hot = by_turns(
        bench,
        partial(drain, bench, bench.plain()),
        partial(drain, bench, bench.backlog(lambda: corpus.edited(count))),
        partial(drain, bench, bench.plain(), _COUNTING, 4),
        partial(drain, bench, bench.backlog(lambda: corpus.lopsided(count)), _COUNTING, 4),
    )
    yield Table(
        f"{corpus.file.name}: edits, and contention",
        [
            two.row("Plain"),
            edited.row("A tenth are edits or deletes") | {"Settling s": ""},
            *(
                run.row(name) | {"Commits in conflict, %": conflict_share(run.logs) * 100}
                for name, run in (("Plain", four), ("One business has half", hot))
            ),
        ],
    )
    yield Table(
        "Edits and contention: the targets",
        [
            figure("Time with edits and deletes", two.rate / edited.rate, "x plain", under=1.3),
            figure("Time when one business has half", four.rate / hot.rate, "x plain", under=1.3),
            figure("Redis's CPU with edits and deletes", edited.cpu.redis, "us", under=13),
            figure("Redis's CPU when one business has half", hot.cpu.redis, "us", under=13),
        ],
    )
