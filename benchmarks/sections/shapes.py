"""A Cluster, edits and deletes, and one business that every worker writes to."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.builds import OURS, baseline
from benchmarks.conflicts import conflict_share
from benchmarks.draining import drain, plain
from benchmarks.tables import Table, figure

_COUNTING = OURS._replace(arguments=("-m", "benchmarks.conflicts", "worker"))


def measure(bench: Bench) -> Iterator[Table]:
    yield from _cluster(bench)
    yield from _edits_and_contention(bench)


def _cluster(bench: Bench) -> Iterator[Table]:
    one, ours = plain(bench), drain(bench, bench.plain(), cluster=True)
    rows = [one.row("One server"), ours.row("Cluster")]
    targets = [
        figure("CPU a review, against one server", ours.cost / one.cost, "x", under=1.3),
        figure("Redis's CPU", ours.cpu.redis, "us a review", under=13),
    ]
    if bench.baseline:
        few = bench.backlog(lambda: bench.corpus.grown(bench.sizes.baseline_cluster))
        theirs = drain(bench, few, baseline(bench.baseline), cluster=True)
        rows.append(theirs.row("Baseline, on the Cluster"))
        targets.append(figure("Against the baseline", ours.rate / theirs.rate, "x", least=6))
    yield Table(f"{bench.corpus.file.name}: a Cluster of three", rows)
    yield Table("The Cluster: the targets", targets, "CPU is the workers', Redis's and Kafka's.")


def _edits_and_contention(bench: Bench) -> Iterator[Table]:
    corpus, count = bench.corpus, bench.sizes.backlog
    two, edited = plain(bench), drain(bench, bench.backlog(lambda: corpus.edited(count)))
    four = drain(bench, bench.plain(), _COUNTING, 4, checked=False)
    hot = drain(bench, bench.backlog(lambda: corpus.lopsided(count)), _COUNTING, 4)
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
