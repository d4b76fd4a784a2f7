"""List and retry the events that workers refused."""

import itertools

import click

from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, json_option, with_settings
from fairstars_app.tables import print_json_lines, print_table


@click.group()
def dead() -> None:
    """List or retry the events that workers refused."""


@dead.command("list")
@click.option("--limit", default=100, type=click.IntRange(0), help="Most to show; 0 is all.")
@json_option
@with_settings(*KAFKA, *REDIS)
def list_dead(settings: Settings, limit: int, as_json: bool) -> None:
    """Show refused events, with their positions and reasons."""
    from streams.operations.resend import DeadTopic

    letters = DeadTopic(settings).letters()
    shown = itertools.islice(letters, limit or None)
    if as_json:
        for letter in shown:  # One at a time, as a letter may be large.
            print_json_lines([letter])
    elif rows := [
        (f"{d.partition}:{d.offset}", d.reason, (d.value or b"")[:60].decode(errors="replace"))
        for d in shown
    ]:
        print_table(("position", "reason", "event"), rows)
    else:
        click.echo("No dead letters.", err=True)
    if next(letters, None):
        click.echo("There are more: raise --limit.", err=True)


@dead.command()
@with_settings(*KAFKA, *REDIS)
def retry(settings: Settings) -> None:
    """Publish again the refused events that can now be read, as after setting a registry."""
    from streams.operations.resend import DeadTopic

    retried, refused = DeadTopic(settings).retry()
    click.echo(f"Published {retried:,} again; {refused:,} are still refused.")


COMMANDS = [dead]
