"""Read ratings and biases. With --json, each prints one JSON object a line."""

import functools
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, get_args

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.results import Order
from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, json_option, with_settings
from fairstars_app.tables import print_json_lines, print_table, printable
from fairstars_app.why import why_lines

if TYPE_CHECKING:
    from fairstars.client import Client

COMMANDS: list[click.Command] = []
_Command = Callable[..., None]


def _query(*settings: str) -> Callable[[_Command], None]:
    """Register a command that takes `client` and `as_json`."""

    def register(command: _Command) -> None:
        @functools.wraps(command)
        def run(settings: Settings, **arguments: Any) -> None:
            from fairstars.client import Client

            with Client(settings) as client:
                command(client, **arguments)

        COMMANDS.append(click.command()(json_option(with_settings(*REDIS, *settings)(run))))

    return register


def _paged(command: _Command) -> _Command:
    limit = click.option("--limit", default=10, help="Rows to show.")
    return limit(click.option("--offset", default=0, help="Rows to skip.")(command))


def _stars(text: str) -> list[int]:
    if not set(given := text.replace(" ", "").split(",")) <= set("12345"):
        raise click.BadParameter("give whole stars from 1 to 5, as in 5 or 1,2")
    return list(map(int, given))


def _filtered(command: _Command) -> _Command:
    stars = click.option(
        "--stars", type=_stars, multiple=True, metavar="N,...", help="Only reviews of these stars."
    )
    text = click.option("--text", is_flag=True, help="Fetch each review's text from Kafka.")
    return stars(text(_paged(command)))


_min_count = click.option(
    "--min-count", default=1, help="Leave out businesses with fewer reviews than this."
)


def _cell(value: object) -> object:
    return value.date() if isinstance(value, datetime) else value


def _show(rows: Sequence[msgspec.Struct], as_json: bool, without: Sequence[str] = ()) -> None:
    if as_json:
        print_json_lines(rows)
    elif rows:
        names = [name for name in rows[0].__struct_fields__ if name not in without]
        print_table(names, ([_cell(getattr(row, name)) for name in names] for row in rows))


def _show_list(rows: Sequence[msgspec.Struct], as_json: bool, without: Sequence[str] = ()) -> None:
    _show(rows, as_json, without)
    if not rows:
        click.echo("Nothing to show. `fairstars status` tells what has been scored.", err=True)


def _no_review(kind: str, ids: Sequence[str]) -> FairstarsError:
    return FairstarsError(f"no live review for the {kind} {printable(', '.join(ids))}")


def _show_found(kind: str, ids: Sequence[str], found: Mapping[str, Any], as_json: bool) -> None:
    _show(list(found.values()), as_json)
    if missing := [id for id in ids if id not in found]:
        raise _no_review(kind, missing)


@_query()
@click.argument("ids", nargs=-1, required=True)
def rating(client: "Client", ids: tuple[str, ...], as_json: bool) -> None:
    """Show businesses' raw and adjusted ratings."""
    _show_found("business", ids, client.ratings(ids), as_json)


@_query()
@click.argument("ids", nargs=-1, required=True)
def user(client: "Client", ids: tuple[str, ...], as_json: bool) -> None:
    """Show users' biases: stars given minus stars that their texts imply."""
    _show_found("user", ids, client.users(ids), as_json)


@_query()
@_paged
@_min_count
def top(client: "Client", limit: int, offset: int, min_count: int, as_json: bool) -> None:
    """List the best businesses, by ranking."""
    _show_list(client.top(limit, offset, min_count=min_count), as_json)


@_query()
@_paged
@_min_count
def moved(client: "Client", limit: int, offset: int, min_count: int, as_json: bool) -> None:
    """List the businesses that adjustment moved most."""
    _show_list(client.most_moved(limit, offset, min_count=min_count), as_json)


@_query()
@_paged
def harshest(client: "Client", limit: int, offset: int, as_json: bool) -> None:
    """List the harshest reviewers."""
    _show_list(client.harshest(limit, offset), as_json)


@_query()
@_paged
def generous(client: "Client", limit: int, offset: int, as_json: bool) -> None:
    """List the most generous reviewers."""
    _show_list(client.most_generous(limit, offset), as_json)


@_query()
@click.argument("business")
def histogram(client: "Client", business: str, as_json: bool) -> None:
    """Count a business's reviews by their stars."""
    counts = client.star_counts(business)
    if not any(counts):
        raise _no_review("business", [business])
    if as_json:
        print_json_lines([{"business_id": business, "star_counts": counts}])
    else:
        bars = ["#" * round(40 * count / max(counts)) for count in counts]
        print_table(
            ("stars", "reviews", ""), list(zip(range(1, 6), counts, bars, strict=True))[::-1]
        )


@_query(*KAFKA)
@click.argument("business")
@click.option("--order", type=click.Choice(get_args(Order)), default="newest")
@_filtered
def reviews(client: "Client", **arguments: Any) -> None:
    """List a business's reviews, by date or by helpfulness."""
    _show_reviews(client, **arguments)


@_query(*KAFKA)
@click.argument("business")
@_filtered
def helpful(client: "Client", **arguments: Any) -> None:
    """List a business's most helpful reviews."""
    _show_reviews(client, order="helpful", **arguments)


def _show_reviews(
    client: "Client", business: str, stars: list[list[int]], text: bool, as_json: bool, **page: Any
) -> None:
    chosen = [star for some in stars for star in some]
    reviews = client.business_reviews(business, stars=chosen, with_text=text, **page)
    for review in reviews:
        if review.text and not as_json and len(review.text) > 80:
            review.text = review.text[:77] + "..."
    _show_list(reviews, as_json, ("title",) if text else ("title", "text"))


@_query()
@click.argument("user")
@_paged
def history(client: "Client", user: str, limit: int, offset: int, as_json: bool) -> None:
    """List a user's reviews, newest first, with the stars that each text implies."""
    _show_list(client.user_reviews(user, limit, offset), as_json)


@_query()
@click.argument("business")
@click.option("--limit", default=0, help="Also name this many reviewers, by their bias's effect.")
@click.option("--offset", default=0, help="Reviewers to skip.")
def why(client: "Client", business: str, limit: int, offset: int, as_json: bool) -> None:
    """Show how a business's raw mean became its adjusted rating."""
    found = client.why(business, limit, offset)
    if found is None:
        raise _no_review("business", [business])
    if as_json:
        return _show([found], as_json)
    for line in why_lines(found):
        click.echo(line)
    if found.reviewers:
        click.echo()
        rows = map(msgspec.structs.astuple, found.reviewers)
        print_table(("user_id", "reviews", "bias", "effect"), rows, digits=3)


@_query()
@click.argument("business")
def months(client: "Client", business: str, as_json: bool) -> None:
    """List a business's months: their votes, mean and weight, and whether each is held down."""
    if not (found := client.months(business)):
        raise _no_review("business", [business])
    if as_json:
        return _show(found, as_json)
    rows = [(m.month or "undated", m.votes, m.mean, m.weight, "held" * m.held) for m in found]
    print_table(("month", "votes", "mean", "weight", "surge"), rows)
