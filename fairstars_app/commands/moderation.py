"""What a moderator does, and readers' votes."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import click

from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, json_option, with_settings
from fairstars_app.tables import print_json_lines, print_table

_PUBLISHED = "Published. It takes effect once a worker has read it."
_OPTIONS = (
    click.option("--review", metavar="ID", multiple=True, help="A review. Repeat it for more."),
    click.option("--user", metavar="ID", multiple=True, help="A user's reviews, later ones too."),
    click.option("--business", metavar="ID", multiple=True, help="Its reviews of some days."),
    click.option("--from", "first_day", metavar="DAY", help="The first day, as 2026-01-31 (UTC)."),
    click.option("--to", "last_day", metavar="DAY", help="The last day, which is included."),
    click.option("--reason", help="Kept in the list of decisions."),
)


def _decision(command: Callable[..., None]) -> click.Command:
    command = with_settings(*KAFKA)(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return click.command()(command)


def _decide(action: str, settings: Settings, options: dict[str, Any]) -> None:
    from fairstars.client import Client

    given = {kind: ids for kind in ("review", "user", "business") if (ids := options.pop(kind))}
    if len(given) != 1:
        raise click.UsageError("give one of --review, --user and --business")
    [(kind, ids)] = given.items()
    with Client(settings) as client:
        for id in ids:
            getattr(client, action)(**{kind: id}, **options)
    click.echo(_PUBLISHED)


@_decision
def hide(settings: Settings, **options: Any) -> None:
    """Take reviews out of every figure, list and bias, until they are restored."""
    _decide("hide", settings, options)


@_decision
def restore(settings: Settings, **options: Any) -> None:
    """Count hidden reviews again. For a business's days, also accept a surge as real."""
    _decide("restore", settings, options)


@click.command()
@click.option("--limit", default=20, help="Rows to show.")
@click.option("--offset", default=0, help="Rows to skip.")
@json_option
@with_settings(*REDIS)
def decisions(settings: Settings, limit: int, offset: int, as_json: bool) -> None:
    """List what was hidden and restored, and why; the latest first."""
    from fairstars.client import Client

    with Client(settings) as client:
        found = client.decisions(limit, offset)
    if as_json:
        return print_json_lines(found)
    rows = [
        (
            f"{datetime.fromtimestamp(each.decided_at or 0, UTC):%Y-%m-%d %H:%M}",
            *(each.action, each.kind),
            each.review_id or each.user_id or each.business_id or "(erased)",
            each.first_day and f"{each.first_day} to {each.last_day}",
            each.reason,
        )
        for each in found
    ]
    if rows:
        print_table(("decided (UTC)", "action", "kind", "id", "days", "reason"), rows)
    else:
        click.echo("No decisions.", err=True)


@click.command()
@click.argument("review")
@click.argument("helpful", type=int)
@click.argument("total", type=int)
@with_settings(*KAFKA)
def votes(settings: Settings, review: str, helpful: int, total: int) -> None:
    """Publish how many readers have voted a review HELPFUL, of the TOTAL who voted."""
    from fairstars.client import Client

    with Client(settings) as client:
        client.set_votes(review, helpful, total)
    click.echo(_PUBLISHED)


COMMANDS = [hide, restore, decisions, votes]
