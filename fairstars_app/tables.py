"""Print rows, as a table for a terminal or as JSON lines."""

import sys
from collections.abc import Iterable, Sequence

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.terminal import printable, printable_json
from fairstars_app.rounding import DIGITS, figure


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = DIGITS
) -> None:
    """Print aligned columns: numbers to the right, None as a dash."""

    def show(value: object) -> str:
        if isinstance(value, float):
            return f"{figure(value, digits):.{digits}f}"
        if isinstance(value, int):
            return f"{value:,}"
        return "-" if value is None else printable(str(value))

    rows = list(rows)
    lines = [list(header), *([show(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        click.echo("  ".join(c.rjust(w) if n else c.ljust(w) for c, w, n in cells).rstrip())


def print_json_lines(rows: Iterable[object]) -> None:
    try:
        sys.stdout.buffer.write(printable_json(msgspec.json.Encoder().encode_lines(rows)))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        raise FairstarsError(f"cannot write to standard output: {error.strerror}") from None
