"""Erase a person, and purge their text from the topics."""

import click

from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, with_settings
from fairstars_app.tables import printable


@click.command()
@click.argument("user")
@with_settings(*KAFKA, "group", *REDIS)
def erase(settings: Settings, user: str) -> None:
    """Remove a person from Redis and the scored topic, and correct the ratings."""
    from streams.operations.erase import erase

    if count := erase(settings, user):
        click.echo(f"Erased {count:,} reviews.")
    else:
        click.echo(f"{printable(user)} has no live review. Any older one that arrives is erased.")
    click.echo("`fairstars purge` removes their text from the topics.")


@click.command()
@click.option(
    "--skip-unreadable", is_flag=True, help="Keep binary records that the registry cannot explain."
)
@with_settings(*KAFKA, *REDIS)
def purge(settings: Settings, skip_unreadable: bool) -> None:
    """Remove erased people's text from every topic, beside live traffic.

    It copies the other records of each partition that holds any, so other consumers of the
    reviews topic see those again. Run it again to resume after a crash.
    """
    from streams.operations.purge import purge

    count = purge(settings, lambda step: click.echo(step, err=True), skip_unreadable)
    click.echo(f"Purged {count:,} erasures. No erased review is found in any topic.")


COMMANDS = [erase, purge]
