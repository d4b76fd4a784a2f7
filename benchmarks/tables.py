"""Figures beside their targets, as Markdown."""

from dataclasses import dataclass

Row = dict[str, str | float]


@dataclass
class Table:
    title: str
    rows: list[Row]
    note: str = ""

    def markdown(self) -> str:
        columns = list(dict.fromkeys(name for row in self.rows for name in row))
        cells = [[_cell(row.get(name, "")) for name in columns] for row in self.rows]
        lines = [f"| {' | '.join(line)} |" for line in (columns, ["---"] * len(columns), *cells)]
        return "\n\n".join(filter(None, [f"### {self.title}", "\n".join(lines), self.note]))


def figure(
    what: str, value: float, unit: str, *, under: float | None = None, least: float | None = None
) -> Row:
    """A row for one figure. Its target, if any, is to be `under` a limit, or at `least` one."""
    row: Row = {"What": what, "Figure": value, "Unit": unit}
    if under is not None:
        row |= {"Target": f"under {under:g}", "Result": "met" if value < under else "missed"}
    if least is not None:
        row |= {"Target": f"{least:g} or more", "Result": "met" if value >= least else "missed"}
    return row


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
