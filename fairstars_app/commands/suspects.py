"""List what a moderator should look at."""

import click

from fairstars.settings import Settings
from fairstars_app.hide_commands import hide_command
from fairstars_app.options import REDIS, json_option, with_settings
from fairstars_app.tables import print_json_lines, printable

_MOST_COMMANDS = 5


@click.command()
@click.option("--limit", default=20, help="Rows to show.")
@json_option
@with_settings(*REDIS)
def suspects(settings: Settings, limit: int, as_json: bool) -> None:
    """List what a moderator should look at, with the evidence. It changes nothing.

    It reads the whole store, which takes a second or two for 100,000 reviews.
    """
    from fairstars.client import Client

    with Client(settings) as client:
        found = client.suspects(limit)
    if as_json:
        print_json_lines(found)
    for suspect in () if as_json else found:
        click.echo(f"{suspect.kind}: {suspect.subject_kind} {printable(suspect.subject)}")
        click.echo(f"  {suspect.summary}")
        if suspect.user_ids:
            click.echo(f"  Among them: {printable(', '.join(suspect.user_ids))}")
        for decision in suspect.hide[:_MOST_COMMANDS]:
            click.echo(f"  {hide_command(decision)}")
        if more := suspect.hide[_MOST_COMMANDS:]:
            click.echo(f"  and {len(more):,} more, which --json lists")
        click.echo()
    if not found:
        click.echo("Nothing stands out. `fairstars status` tells what has been scored.", err=True)


COMMANDS = [suspects]
