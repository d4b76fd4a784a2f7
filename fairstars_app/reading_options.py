"""The command-line options that say how a site's rows are read, from a file or the stream."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from fairstars.errors import FairstarsError
from fairstars.settings import Settings

_Command = Callable[..., Any]

_MAPPING = (
    click.option(
        "--column",
        multiple=True,
        metavar="FIELD=NAME",
        help="The column for a field, such as stars=Note. FIELD= leaves the field out.  "
        "[FAIRSTARS_COLUMN]",
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="COLUMN=VALUES",
        help="Only such rows count, as in status=published,featured.  [FAIRSTARS_WHERE]",
    ),
    click.option(
        "--scale",
        metavar="SCALE",
        help="The site's marks: 1-10, 0-100, 0.5-5, thumbs and so on.  [FAIRSTARS_SCALE]",
    ),
)
_FILE = (
    click.option("--encoding", default="utf-8", help="The file's encoding, such as cp1252."),
    click.option("--date-format", metavar="FORMAT", help="How dates are written: %d/%m/%Y."),
    click.option("--business", metavar="ID", help="The business that the whole file is about."),
    click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook of several."),
)


def with_mapping(command: _Command) -> _Command:
    """Below `with_settings`: put --column, --where and --scale in the command's settings."""

    @functools.wraps(command)
    def run(*, settings: Settings, **arguments: Any) -> Any:
        return command(settings=_mapped(settings, arguments), **arguments)

    return _with(_MAPPING, run)


def with_reading(command: _Command) -> _Command:
    """Give a command the options for reading files, and pass it `reading`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> Any:
        from fairstars.mapping import Mapping
        from offline.reading import ReadOptions

        mapping = Mapping.of(_mapped(Settings.from_env(), arguments))
        own = {
            name: arguments.pop(name) for name in ("encoding", "date_format", "business", "sheet")
        }
        reading = ReadOptions(
            columns=mapping.columns, where=mapping.where, scale=mapping.scale, **own
        )
        return command(reading=reading, **arguments)

    return _with(_MAPPING + _FILE, run)


def _mapped(settings: Settings, arguments: dict[str, Any]) -> Settings:
    from fairstars.mapping import Mapping

    settings = replace(
        settings,
        column=";".join(arguments.pop("column")) or settings.column,
        where=";".join(arguments.pop("where")) or settings.where,
        scale=arguments.pop("scale") or settings.scale,
    )
    try:
        Mapping.of(settings)
    except FairstarsError as error:
        raise click.UsageError(str(error)) from None
    return settings


def _with(options: tuple[Callable[[_Command], _Command], ...], command: _Command) -> _Command:
    for option in reversed(options):
        command = option(command)
    return command
