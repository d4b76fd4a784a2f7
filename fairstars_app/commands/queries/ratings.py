"""Show a business's rating and what lies behind it, or a user's bias."""

from typing import TYPE_CHECKING

import click
import msgspec

from fairstars_app.commands.queries.command import no_review, query, show_found, show_rows
from fairstars_app.rounding import FINE_DIGITS
from fairstars_app.tables import print_json_lines, print_table
from fairstars_app.why import why_lines

if TYPE_CHECKING:
    from fairstars.client import Client


@query()
@click.argument("ids", nargs=-1, required=True)
def rating(client: "Client", ids: tuple[str, ...], as_json: bool) -> None:
    """Show businesses' raw and adjusted ratings."""
    show_found("business", ids, client.ratings(ids), as_json)


@query()
@click.argument("ids", nargs=-1, required=True)
def user(client: "Client", ids: tuple[str, ...], as_json: bool) -> None:
    """Show users' biases: stars given minus stars that their texts imply."""
    show_found("user", ids, client.users(ids), as_json)


@query()
@click.argument("business")
def histogram(client: "Client", business: str, as_json: bool) -> None:
    """Count a business's reviews by their stars."""
    counts = client.star_counts(business)
    if not any(counts):
        raise no_review("business", [business])
    if as_json:
        print_json_lines([{"business_id": business, "star_counts": counts}])
    else:
        bars = ["#" * round(40 * count / max(counts)) for count in counts]
        print_table(
            ("stars", "reviews", ""), list(zip(range(1, 6), counts, bars, strict=True))[::-1]
        )


@query()
@click.argument("business")
@click.option("--limit", default=0, help="Also name this many reviewers, by their bias's effect.")
@click.option("--offset", default=0, help="Reviewers to skip.")
def why(client: "Client", business: str, limit: int, offset: int, as_json: bool) -> None:
    """Show how a business's raw mean became its adjusted rating."""
    found = client.why(business, limit, offset)
    if found is None:
        raise no_review("business", [business])
    if as_json:
        return show_rows([found], as_json)
    for line in why_lines(found):
        click.echo(line)
    if found.reviewers:
        click.echo()
        rows = map(msgspec.structs.astuple, found.reviewers)
        print_table(("user_id", "reviews", "bias", "effect"), rows, digits=FINE_DIGITS)


@query()
@click.argument("business")
def months(client: "Client", business: str, as_json: bool) -> None:
    """List a business's months: their votes, mean and weight, and whether each is held down."""
    if not (found := client.months(business)):
        raise no_review("business", [business])
    if as_json:
        return show_rows(found, as_json)
    rows = [(m.month or "undated", m.votes, m.mean, m.weight, "held" * m.held) for m in found]
    print_table(("month", "votes", "mean", "weight", "surge"), rows)


COMMANDS = [rating, user, histogram, why, months]
