"""The features and both models, with no servers."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks.bench import Bench
from benchmarks.corpus import Corpus
from benchmarks.peers.features import fasttext_line
from benchmarks.peers.stages import BATCH
from benchmarks.peers.strong import Scorer, load_fasttext
from benchmarks.peers.training import fit_strong, trained
from benchmarks.tables import Table, figure
from benchmarks.timing import median_seconds
from fairstars.events import Review
from fairstars.model import Model
from fairstars.store.database import pages

_REPEATS = 3


def measure(bench: Bench) -> Iterator[Table]:
    for corpus in bench.corpora:
        yield _scoring(corpus, bench.sizes.model)


def _scoring(corpus: Corpus, count: int) -> Table:
    model, folder = Model.load(), trained(corpus, fit_strong)
    reviews = corpus.sample(count)
    predict = load_fasttext(folder).predict
    lines = [fasttext_line((review.text or "").encode()) for review in reviews]

    def bare(batch: Sequence[bytes]) -> object:
        return [predict(line, 5, 0.0, "strict") for line in batch]

    def of_length(characters: int, count: int) -> list[Review]:
        return list(corpus.with_length(count, characters))

    ours, fasttext = _cost(model.score, reviews), _cost(bare, lines)
    alone = [median_seconds(partial(model.score, [review]), 1) * 1e6 for review in reviews]
    return Table(
        f"{corpus.file.name}: scoring",
        [
            figure("`Model.score`: features and both models", ours, "us"),
            figure("fastText's bare predict: stars only, from prepared text", fasttext, "us"),
            figure("Peer B's features and models", _cost(Scorer(folder).score, reviews), "us"),
            figure("`Model.score` against fastText", fasttext / ours, "x", least=2),
            figure("One review a call, median", statistics.median(alone), "us", under=100),
            figure("One review a call, p99", statistics.quantiles(alone, n=100)[-1], "us"),
            figure("Texts of 20 characters", _cost(model.score, of_length(20, count)), "us"),
            figure(
                "Texts of 20,000 characters",
                _cost(model.score, of_length(20_000, count // 20)),
                "us",
            ),
        ],
        f"CPU a review in batches of {BATCH:,}, as the median of {_REPEATS} passes. "
        "Single calls are wall time.",
    )


def _cost(score: Callable[[list], object], items: Sequence[object]) -> float:
    batches = list(pages(items, BATCH))

    def score_all() -> None:
        for batch in batches:
            score(batch)

    return median_seconds(score_all, _REPEATS, time.process_time) / len(items) * 1e6
