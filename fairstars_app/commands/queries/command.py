"""What the query commands share: a client, paging, and rows as a table or JSON lines."""

import functools
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars_app.options import REDIS, json_option, with_settings
from fairstars_app.tables import print_json_lines, print_table, printable

if TYPE_CHECKING:
    pass

_Command = Callable[..., None]


def query(*settings: str) -> Callable[[_Command], click.Command]:
    """Make a command of a function that takes `client` and `as_json`."""

    def decorate(command: _Command) -> click.Command:
        @functools.wraps(command)
        def run(settings: Settings, **arguments: Any) -> None:
            from fairstars.client import Client

            with Client(settings) as client:
                command(client, **arguments)

        return click.command()(json_option(with_settings(*REDIS, *settings)(run)))

    return decorate


def paged(command: _Command) -> _Command:
    limit = click.option("--limit", default=10, help="Rows to show.")
    return limit(click.option("--offset", default=0, help="Rows to skip.")(command))


def _cell(value: object) -> object:
    return value.date() if isinstance(value, datetime) else value


def show_rows(rows: Sequence[msgspec.Struct], as_json: bool, without: Sequence[str] = ()) -> None:
    if as_json:
        print_json_lines(rows)
    elif rows:
        names = [name for name in rows[0].__struct_fields__ if name not in without]
        print_table(names, ([_cell(getattr(row, name)) for name in names] for row in rows))


def show_list(rows: Sequence[msgspec.Struct], as_json: bool, without: Sequence[str] = ()) -> None:
    show_rows(rows, as_json, without)
    if not rows:
        click.echo("Nothing to show. `fairstars status` tells what has been scored.", err=True)


def no_review(kind: str, ids: Sequence[str]) -> FairstarsError:
    return FairstarsError(f"no live review for the {kind} {printable(', '.join(ids))}")


def show_found(kind: str, ids: Sequence[str], found: Mapping[str, Any], as_json: bool) -> None:
    show_rows(list(found.values()), as_json)
    if missing := [id for id in ids if id not in found]:
        raise no_review(kind, missing)
