"""What an experiment found, as plain data that a terminal, JSON and a web page can each show."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fairstars.errors import FairstarsError
from offline.findings.plots import Plot

Cell = str | int | float | None
_Data = TypeVar("_Data")


class NotEnoughData(FairstarsError):
    """The reviews lack what one experiment needs. The other experiments still run."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    digits: int = 3
    # A plot says the same better, so the page folds the table away.
    plotted: bool = False

    def cells(self) -> list[list[Cell]]:
        """The rows as plain Python values, with None for a figure that is undefined."""
        return [[_plain(cell) for cell in row] for row in self.rows]

    def records(self) -> list[dict[str, Cell]]:
        names = [_key(name) for name in self.header]
        return [dict(zip(names, row, strict=True)) for row in self.cells()]


@dataclass(frozen=True)
class Finding:
    """One experiment's method, its figures, and what they say in a sentence or two."""

    method: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    answer: str = ""
    not_run: str | None = None
    failed: bool = False  # the command is to exit with 1


@dataclass
class Report:
    title: str
    summary: str
    findings: dict[str, Finding] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        """Each finding under its snake-case title, and each of its tables likewise."""
        content: dict[str, Any] = {"title": self.title, "summary": self.summary}
        for title, finding in self.findings.items():
            words = {"method": finding.method, "answer": finding.answer}
            tables = {_key(table.title): table.records() for table in finding.tables}
            content[_key(title)] = (
                {"not_run": finding.not_run} if finding.not_run else words | tables
            )
        return content


@dataclass(frozen=True)
class Study:
    """A report still to be made: each step of `findings` runs one experiment."""

    title: str
    summary: str
    findings: Iterator[tuple[str, Finding]]


def run_each(
    experiments: Iterable[tuple[str, Callable[[_Data], Finding]]], data: _Data
) -> Iterator[tuple[str, Finding]]:
    """Run experiments in turn. One that lacks data says so in its finding."""
    for title, experiment in experiments:
        try:
            yield title, experiment(data)
        except NotEnoughData as reason:
            yield title, Finding(not_run=str(reason))


def require(found: int, least: int, things: str) -> None:
    """Raise NotEnoughData unless there are at least `least` of `things`."""
    if found < least:
        raise NotEnoughData(f"this needs at least {least:,} {things}, and the data has {found:,}")


def _plain(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    return cell


def _key(title: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", title.lower().replace("'", "")))
