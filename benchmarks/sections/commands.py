"""The wall time of each command that no other section times."""

from collections.abc import Iterator

from benchmarks.bench import JOIN_SECONDS, Bench
from benchmarks.draining import drain
from benchmarks.files import write_reviews
from benchmarks.processes import ASSIGNED, FAIRSTARS, WORKER, Arguments, Child, run
from benchmarks.sections import queries
from benchmarks.tables import Row, Table, figure
from benchmarks.verifying import WrongResult
from fairstars_app.cli import main
from fairstars_app.local import free_port

_TIMED_ELSEWHERE = ("audit", "rebuild", "rescore", "score", "publish", *queries.COMMANDS)


def measure(bench: Bench) -> Iterator[Table]:
    sizes, corpus, folder = bench.sizes, bench.corpus, bench.folder
    backlog = bench.backlog(lambda: corpus.grown(sizes.stored))
    settings = drain(bench, backlog, checked=False).settings
    stored = write_reviews(folder / "stored.jsonl", corpus.grown(sizes.stored))
    study = write_reviews(folder / "study.jsonl", corpus.grown(sizes.study))
    review = next((r for r in corpus.grown(sizes.stored) if r.user_id and r.text), None)
    if review is None:
        raise WrongResult("the commands for users need a review with a user and a text")
    business, user = review.business_id, review.user_id or ""
    beside_a_worker: list[Arguments] = [
        ["--help"],
        ["rating", "--", business],
        *([name] for name in ("status", "gaps")),
        ["explain", "--", review.text or ""],
        ["tail", "--from-start", "--limit=1"],
        ["dead", "list"],
        ["votes", "--", review.review_id, "3", "4"],
        *([name, f"--user={user}"] for name in ("hide", "restore")),
        ["erase", "--", user],
    ]
    alone: list[Arguments] = [
        ["export", "--out", folder / "export"],
        ["ratings", stored, "--top=10"],
        ["evaluate", study],
        ["train", study, "--out", folder / "model"],
    ]
    covered = {"worker", *_TIMED_ELSEWHERE}

    def timed(arguments: Arguments) -> Row:
        covered.add(str(arguments[0]))
        limit = 0.4 if arguments[0] in ("--help", "rating") else None
        seconds = run((*FAIRSTARS, *arguments), settings).seconds
        return figure(f"`{arguments[0]}`", seconds, "s", under=limit)

    with Child(WORKER, settings) as worker:
        started = worker.wait_for(ASSIGNED) - JOIN_SECONDS
        rows = [figure("`worker`, until it has partitions", started, "s", under=4)]
        rows += map(timed, beside_a_worker)
    rows += map(timed, alone)
    ports = f"--kafka-port={free_port()}", f"--redis-port={free_port()}"
    try:
        rows.append(timed(["up", "--dir", folder / "up", *ports]))
    finally:
        rows.append(timed(["down", "--dir", folder / "up"]))
    yield Table(
        "Wall time of each command",
        rows,
        f"One run each. The store, and the file for `ratings`, hold {sizes.stored:,} reviews. "
        f"`evaluate` and `train` read {sizes.study:,}. `worker` is given without the broker's wait "
        f"for more members. Not timed: {', '.join(sorted(main.commands.keys() - covered))}.",
    )
