"""Passes over the whole store: new constants, a new model, a rebuild, an audit and an upgrade."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from benchmarks import settling
from benchmarks.bench import Backlog, Bench
from benchmarks.builds import OURS, baseline
from benchmarks.draining import drain, settler, started
from benchmarks.peers.training import fit_fairstars, trained
from benchmarks.processes import FAIRSTARS, run
from benchmarks.tables import Table, figure
from benchmarks.verifying import WrongResult, verify
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.store.database import Database
from fairstars.store.stored_settings import NotUpgraded, read_settings

_IDLE, _ANOTHER = "`rescore` with nothing to do", "`rescore` with another "


def measure(bench: Bench) -> Iterator[Table]:
    backlog = bench.backlog(lambda: bench.corpus.grown(bench.sizes.stored))
    yield _rescoring(bench, backlog)
    if bench.baseline:
        yield _upgrade(bench, backlog)


def _rescoring(bench: Bench, backlog: Backlog) -> Table:
    settings = drain(bench, backlog, checked=False).settings
    formula = Model.load().formula
    other_k = replace(settings, bias_k=formula.k + 3)
    other_m = replace(other_k, ranking_m=formula.m + 3)
    other_life = replace(other_m, half_life=formula.half_life + 12)
    folder = trained(bench.corpora[-1], fit_fairstars) / "model"
    other_model = replace(other_life, model=str(folder))
    constants = {"k": other_k, "m": other_m, "half-life": other_life}
    steps = {
        **{f"`{command}`": ((command,), settings) for command in ("audit", "rebuild")},
        _IDLE: (("rescore",), settings),
        **{_ANOTHER + name: (("rescore",), given) for name, given in constants.items()},
        "`rescore --dry-run` with another model": (("rescore", "--dry-run"), other_model),
        _ANOTHER + "model": (("rescore",), other_model),
    }
    used, previous = {}, settings
    for name, (command, given) in steps.items():
        used[name] = run((*FAIRSTARS, *command), given)
        if given != previous and "--dry-run" not in command:
            with closing(Database(given)) as database:
                stored = read_settings(database)
            if not stored or stored.settings != RatingSettings.of(given, Model.load(given.model)):
                raise WrongResult(f"{name} left the store at {stored}")
            verify(given, backlog.replay(), OURS.check)
            previous = given
    rows = [figure(n, took.seconds, "s") | {"CPU s": took.cpu_seconds} for n, took in used.items()]
    idle, full = used[_IDLE].seconds, used[_ANOTHER + "model"].seconds
    for name in constants:
        took = used[_ANOTHER + name].seconds
        rows.append(figure(f"Another {name} against another model", full / took, "x faster"))
        if took > idle * 1.1:  # A smaller difference is noise.
            ratio = (full - idle) / (took - idle)
            rows.append(figure("The same, less start-up", ratio, "x faster", least=5))
    return Table(
        f"Passes over {backlog.live:,} stored reviews",
        rows,
        "Wall time of each command, with no worker running, and the CPU of all its processes.",
    )


def _upgrade(bench: Bench, backlog: Backlog) -> Table:
    settings = drain(bench, backlog, baseline(bench.baseline), checked=False).settings
    ended: dict[str, float] = {}
    with closing(Database(settings)) as database, started(OURS, settings) as [worker]:
        while phase := _phase(database):
            worker.check_alive()
            ended[phase] = time.perf_counter() - worker.began
            if ended[phase] > 600:
                raise worker.failure(f"stalled while {phase}")
            time.sleep(0.05)
        with settler(OURS, settings) as judge:
            judge.wait_for(settling.SETTLED)
        settled = time.perf_counter() - worker.began
    # The baseline's scored events lack fields that ratings now use, unless the upgrade sends anew.
    reviews = list(backlog.replay())
    OURS.check(settings, reviews, Model.load().score(reviews))
    return Table(
        f"Upgrading the baseline's {backlog.live:,} reviews",
        [
            *(figure(f"End of {phase}", at, "s") for phase, at in ended.items()),
            figure("Settled", settled, "s"),
        ],
        "From the start of one worker. New reviews wait until the end of copying.",
    )


def _phase(database: Database) -> str | None:
    try:
        stored = read_settings(database)
    except NotUpgraded:
        return "starting"
    return stored and stored.upgrade
