"""List a business's or a user's reviews."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

import click

from fairstars.results import Order
from fairstars_app.commands.queries.command import paged, query, show_list
from fairstars_app.options import KAFKA

if TYPE_CHECKING:
    from fairstars.client import Client

_Command = Callable[..., None]


def _stars(text: str) -> list[int]:
    if not set(given := text.replace(" ", "").split(",")) <= set("12345"):
        raise click.BadParameter("give whole stars from 1 to 5, as in 5 or 1,2")
    return list(map(int, given))


def _filtered(command: _Command) -> _Command:
    stars = click.option(
        "--stars", type=_stars, multiple=True, metavar="N,...", help="Only reviews of these stars."
    )
    text = click.option("--text", is_flag=True, help="Fetch each review's text from Kafka.")
    return stars(text(paged(command)))


@query(*KAFKA)
@click.argument("business")
@click.option("--order", type=click.Choice(get_args(Order)), default="newest")
@_filtered
def reviews(client: "Client", **arguments: Any) -> None:
    """List a business's reviews, by date or by helpfulness."""
    _show_reviews(client, **arguments)


@query(*KAFKA)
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
    show_list(reviews, as_json, ("title",) if text else ("title", "text"))


@query()
@click.argument("user")
@paged
def history(client: "Client", user: str, limit: int, offset: int, as_json: bool) -> None:
    """List a user's reviews, newest first, with the stars that each text implies."""
    show_list(client.user_reviews(user, limit, offset), as_json)


COMMANDS = [reviews, helpful, history]
