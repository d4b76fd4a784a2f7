"""End to end: one Fairstars worker against the two peers."""

from collections.abc import Iterator
from importlib.util import find_spec

from benchmarks.bench import Bench
from benchmarks.draining import OURS, Pipeline, Run, drain
from benchmarks.peers.training import fit_strong, fit_usual, trained
from benchmarks.tables import Table, figure
from benchmarks.verifying import verify
from offline.tagger import load_tagger


def measure(bench: Bench) -> Iterator[Table]:
    sizes, tagger = bench.sizes, load_tagger().origin
    strong, usual = trained(bench, fit_strong), trained(bench, fit_usual)
    a = Pipeline("A: Faust, NLTK, scikit-learn", ("-m", "benchmarks.peers.usual", usual), False)
    builds = [Pipeline("B: confluent-kafka loop", ("-m", "benchmarks.peers.confluent", strong))]
    plan = {OURS: (sizes.ours, sizes.repeats), builds[0]: (sizes.peer_b, sizes.repeats)}
    if find_spec("quixstreams"):
        builds.append(Pipeline("B: Quix Streams", ("-m", "benchmarks.peers.quix", strong)))
        plan[builds[1]] = sizes.peer_b, 1
    plan[a] = sizes.peer_a, 1

    topics = {n: bench.topic(bench.corpus.grown(n)) for n in {n for n, _ in plan.values()}}
    runs: dict[Pipeline, list[Run]] = {pipeline: [] for pipeline in plan}
    # Taking turns spreads any drift in the machine's speed over all of them.
    for turn in range(sizes.repeats):
        for pipeline, (count, repeats) in plan.items():
            if turn < repeats:
                runs[pipeline].append(run := drain(bench, topics[count], pipeline))
                if turn == 0:
                    verify(run.settings, bench.corpus.grown(count))

    median = {p: sorted(its, key=lambda run: run.rate)[len(its) // 2] for p, its in runs.items()}
    yield Table(
        "One worker, on a backlog",
        [
            median[p].row(p.name) | {"Every run": " / ".join(f"{run.rate:,.0f}" for run in its)}
            for p, its in runs.items()
        ],
        "The median run of each, with CPU in microseconds a review. Each pipeline's first run was "
        "checked: every review scored, and every rating and bias equal to a recomputation. "
        f"A uses {tagger}." + " Quix Streams is not installed." * (len(builds) == 1),
    )
    ours, b = median[OURS], max(builds, key=lambda build: median[build].rate)
    yield Table(
        "Against the peers",
        [
            figure(f"Reviews/s against {b.name}", ours.rate / median[b].rate, "x", least=5),
            figure(f"Reviews/s against {a.name}", ours.rate / median[a].rate, "x", least=200),
            figure("B's worker CPU against ours", median[b].cpu.worker / ours.cpu.worker, "x"),
            figure("B's CPU against ours, with the servers'", median[b].cost / ours.cost, "x"),
        ],
    )
