"""The command-line options of every command that reads a file of reviews."""

import functools
from collections.abc import Callable
from typing import Any

import click

_Command = Callable[..., Any]

_OPTIONS = (
    click.option(
        "--column",
        multiple=True,
        metavar="FIELD=NAME",
        help="The file's column for a field, such as stars=Note. FIELD= leaves the field out.",
    ),
    click.option("--encoding", default="utf-8", help="The file's encoding, such as cp1252."),
    click.option("--date-format", metavar="FORMAT", help="How dates are written: %d/%m/%Y."),
    click.option("--business", metavar="ID", help="The business that the whole file is about."),
    click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook of several."),
)


def with_reading(command: _Command) -> _Command:
    """Give a command the options for reading files, and pass it `reading`."""

    @functools.wraps(command)
    def run(
        *,
        column: tuple[str, ...],
        encoding: str,
        date_format: str | None,
        business: str | None,
        sheet: str | None,
        **arguments: Any,
    ) -> Any:
        from offline.reading import ReadOptions

        if not all("=" in pair for pair in column):
            raise click.BadParameter("write FIELD=NAME, such as stars=Note", param_hint="--column")
        reading = ReadOptions(
            columns=dict(pair.split("=", 1) for pair in column),
            encoding=encoding,
            date_format=date_format,
            business=business,
            sheet=sheet,
        )
        return command(reading=reading, **arguments)

    decorated: _Command = run
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
