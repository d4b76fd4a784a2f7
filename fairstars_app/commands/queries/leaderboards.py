"""List the best and most moved businesses, and the most biased reviewers."""

from typing import TYPE_CHECKING

import click

from fairstars_app.commands.queries.command import paged, query, show_list

if TYPE_CHECKING:
    from fairstars.client import Client


_min_count = click.option(
    "--min-count", default=1, help="Leave out businesses with fewer reviews than this."
)


@query()
@paged
@_min_count
def top(client: "Client", limit: int, offset: int, min_count: int, as_json: bool) -> None:
    """List the best businesses, by ranking."""
    show_list(client.top(limit, offset, min_count=min_count), as_json)


@query()
@paged
@_min_count
def moved(client: "Client", limit: int, offset: int, min_count: int, as_json: bool) -> None:
    """List the businesses that adjustment moved most."""
    show_list(client.most_moved(limit, offset, min_count=min_count), as_json)


@query()
@paged
def harshest(client: "Client", limit: int, offset: int, as_json: bool) -> None:
    """List the harshest reviewers."""
    show_list(client.harshest(limit, offset), as_json)


@query()
@paged
def generous(client: "Client", limit: int, offset: int, as_json: bool) -> None:
    """List the most generous reviewers."""
    show_list(client.most_generous(limit, offset), as_json)


COMMANDS = [top, moved, harshest, generous]
