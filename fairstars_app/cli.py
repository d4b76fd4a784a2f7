"""The `fairstars` command.

Each module in `commands/` defines click commands and imports heavy libraries inside them, so
that `--help` and `rating` start at once.
"""

import errno
import importlib
import pkgutil
from typing import Any

import click

from fairstars.errors import FairstarsError, missing_extra
from fairstars.terminal import printable_lines
from fairstars_app import commands


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return self._invoke_naming_causes(ctx)
        except click.ClickException as error:
            # A message may quote a file's name, an id or a server's words.
            error.message = printable_lines(error.message)
            raise

    def _invoke_naming_causes(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FairstarsError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            where = f": {error.filename}" if error.filename else ""
            raise click.ClickException(f"{error.strerror}{where}") from None
        except ModuleNotFoundError as error:
            raise click.ClickException(str(missing_extra("this command", error, "local"))) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="fairstars")
def main() -> None:
    """Score reviews as they stream, and keep bias-adjusted ratings current.

    Start with `fairstars demo`.
    """


for _found in pkgutil.iter_modules(commands.__path__):
    for _command in importlib.import_module(f"{commands.__name__}.{_found.name}").COMMANDS:
        main.add_command(_command)
