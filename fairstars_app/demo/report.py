"""The demo's three tables."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import click

from fairstars.client import Client
from fairstars.events import Deletion, Review, ScoredReview
from fairstars.topics import open_topics
from fairstars_app.tables import print_table


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _excerpt(text: str | None, width: int = 40) -> str:
    text = " ".join((text or "")[: 4 * width].split())
    return text if len(text) <= width else text[: width - 3] + "..."


def show_scored(client: Client, published: Sequence[Review | Deletion]) -> None:
    """Read back what the worker has made of these events, which are all that it has had."""
    with open_topics(client.settings) as topics:
        count = sum(topics.ends(client.settings.scored_topic).values())
    with closing(client.scored(from_start=True, timeout=60)) as events:
        scored = {event.review_id: event for event in islice(events, count)}
    texts = {event.review_id: event.text for event in published if isinstance(event, Review)}
    rows = [
        (s.business_id, s.user_id, s.stars, s.predicted_stars, s.helpfulness, _excerpt(text))
        for review_id, text in texts.items()
        if isinstance(s := scored.get(review_id), ScoredReview)
    ]
    _heading("The first scored reviews: stars given, and stars that the text implies")
    print_table(("business", "user", "stars", "implied", "helpful", "text"), rows)


def show_biases(client: Client) -> None:
    users = [*client.harshest(3), *reversed(client.most_generous(3))]
    _heading("The harshest and the most generous reviewers")
    if users:
        print_table(("user", "reviews", "bias"), [(u.user_id, u.count, u.bias) for u in users])
    else:
        click.echo("No one has a bias: that takes a user id, and text that the model can read.")


def show_ratings(client: Client) -> None:
    rows = [
        (r.business_id, r.count, r.raw, r.adjusted, r.adjusted - r.raw, r.ranking)
        for r in client.top(10)
    ]
    _heading("The top businesses: raw mean, and mean without the reviewers' bias")
    print_table(("business", "reviews", "raw", "adjusted", "change", "ranking"), rows)
