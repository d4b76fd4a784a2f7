"""Each build that is timed: how it starts, when it is done, and how its result is checked."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import HERE, WORKER, Arguments
from benchmarks.verifying import Check, check_floor, check_ours, check_peer


class Pipeline(NamedTuple):
    """A `checkout` of Fairstars has a client to say when it has settled. A peer has none."""

    name: str
    arguments: Arguments
    check: Check | None
    checkout: Path | None = None


OURS = Pipeline("Fairstars", WORKER, check_ours, HERE)
FLOOR = Pipeline("The floor", ("-m", "benchmarks.peers.floor"), check_floor)


def baseline(checkout: Path) -> Pipeline:
    return Pipeline("Baseline", WORKER, None, checkout)


def peer(name: str, module: str, models: Path) -> Pipeline:
    return Pipeline(name, ("-m", f"benchmarks.peers.{module}", models), check_peer)
