"""End to end, on each file: Fairstars against the baseline, the peers and the floor."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

from benchmarks.bench import Bench
from benchmarks.builds import FLOOR, OURS, baseline, peer
from benchmarks.draining import by_turns, drain
from benchmarks.peers.training import fit_strong, fit_usual, trained
from benchmarks.tables import Table, figure
from offline.tagger import load_tagger

_REPEAT_USERS = 3  # reviews a user, from which the targets for repeat users hold


def measure(bench: Bench) -> Iterator[Table]:
    for number in range(len(bench.corpora)):
        yield from _two_workers(bench, number)
    yield _one_worker(bench)


def _two_workers(bench: Bench, number: int) -> Iterator[Table]:
    corpus = bench.corpora[number]
    b = peer("B: confluent-kafka, fastText, LightGBM", "strong", trained(corpus, fit_strong))
    earlier = [baseline(bench.baseline)] if bench.baseline else []
    pipelines, backlog = (OURS, *earlier, b, FLOOR), bench.plain(number)
    timed = by_turns(bench, *(partial(drain, bench, backlog, each) for each in pipelines))
    runs = dict(zip(pipelines, timed, strict=True))
    yield Table(
        f"{corpus.file.name}: two workers, on a backlog",
        [run.row(pipeline.name) for pipeline, run in runs.items()],
        f"CPU and bytes are for each review. The median of {bench.sizes.repeats}.",
    )
    ours = runs[OURS]
    over_baseline, over_b, most_bytes = (
        (2, 3, 200) if corpus.reviews_a_user >= _REPEAT_USERS else (1, 2, 300)
    )
    yield Table(
        f"{corpus.file.name}: the targets",
        [
            *(
                figure("Against the baseline", ours.rate / runs[p].rate, "x", least=over_baseline)
                for p in earlier
            ),
            figure("Against B", ours.rate / runs[b].rate, "x", least=over_b),
            figure("Against the floor", ours.rate / runs[FLOOR].rate, "x"),
            figure("Redis's CPU", ours.cpu.redis, "us a review", under=13),
            figure("Redis's memory", ours.redis_bytes, "bytes a review", under=most_bytes),
        ],
    )


def _one_worker(bench: Bench) -> Table:
    corpus, tagger = bench.corpus, load_tagger().origin
    builds = [OURS]
    if find_spec("quixstreams"):
        builds.append(peer("B: Quix Streams", "quix", trained(corpus, fit_strong)))
    rows = [drain(bench, bench.plain(), p, 1, checked=p != OURS).row(p.name) for p in builds]
    a = peer("A: Faust, NLTK, scikit-learn", "usual", trained(corpus, fit_usual))
    few = bench.backlog(lambda: corpus.grown(bench.sizes.peer_a))
    rows.append(drain(bench, few, a, 1).row(a.name))
    return Table(
        f"{corpus.file.name}: one worker, on a backlog",
        rows,
        f"A uses {tagger}." + " Quix Streams is not installed." * (len(builds) == 1),
    )
