"""Show and settle events that are gone from both Kafka and Redis."""

import click

from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, with_settings


@click.command()
@click.option("--accept", is_flag=True, help="Stop reporting these gaps.")
@with_settings(*KAFKA, "group", *REDIS)
def gaps(settings: Settings, accept: bool) -> None:
    """List events that Kafka no longer has, and that Redis never had or has lost.

    Publish them again if you can. `fairstars status` fails until you accept the gaps.
    """
    from fairstars.kafka.topic_state import Ledger
    from fairstars.kafka.topics import open_topics
    from fairstars.store.database import Database

    ledger = Ledger(Database(settings))
    with open_topics(settings) as topics:
        found = ledger.missing(topics) + ledger.state.doubts
        if accept:
            ledger.accept(topics)
    for gap in found:
        click.echo(f"Accepted: {gap}." if accept else f"{gap}.")
    if not found:
        click.echo("No gaps.", err=True)


COMMANDS = [gaps]
