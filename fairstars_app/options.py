"""Turn settings into command-line options."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from fairstars.settings import CONSTANTS, Settings, variable

KAFKA = ("kafka", "topic", "scored_topic", "dead_topic", "ratings_topic")
REDIS = ("redis_url", "redis_prefix")
RATING = ("model", "formula", *CONSTANTS)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")

_Command = Callable[..., Any]


def with_settings(*names: str) -> Callable[[_Command], _Command]:
    """Give a command an option for each named setting, and pass it `settings`."""

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            given = {name: arguments.pop(name) for name in names}
            return command(settings=Settings.from_env(**given), **arguments)

        known = {setting.name: setting for setting in fields(Settings)}
        decorated: _Command = run
        for name in reversed(names):
            setting = known[name]
            default = "" if setting.default is None else f"; default: {setting.default}"
            decorated = click.option(
                f"--{name.replace('_', '-')}",
                metavar="DIR" if name == "model" else "VALUE",
                help=f"{setting.metadata['help']}  [{variable(name)}{default}]",
            )(decorated)
        return decorated

    return decorate
