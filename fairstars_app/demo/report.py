"""The demo's tables."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import click

from fairstars.client import Client
from fairstars.events import Event, Review, ScoredReview
from fairstars.kafka.topics import open_topics
from fairstars_app.rounding import changes
from fairstars_app.tables import print_table
from fairstars_app.why import why_lines

# For each step of the formula: its heading, and which way it must have moved a rating, if it must.
_EXAMPLES = {
    "bias": ("Harsh reviewers, corrected", 1),
    "age": ("A recovery, followed", 1),
    "surges": ("A surge, held down", None),
}
_NOTICEABLE = 0.05


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _excerpt(text: str | None, width: int = 40) -> str:
    text = " ".join((text or "")[: 4 * width].split())
    return text if len(text) <= width else text[: width - 3] + "..."


def show_scored(client: Client, published: Sequence[Event]) -> None:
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
        print_table(("user", "texts read", "bias"), [(u.user_id, u.count, u.bias) for u in users])
    else:
        click.echo("No one has a bias: that takes readable reviews of several businesses.")


def show_ratings(client: Client) -> None:
    rows = [
        (r.business_id, r.count, r.raw, r.adjusted, *changes([r.raw, r.adjusted]), r.ranking)
        for r in client.top(10)
    ]
    _heading("The top businesses: the raw mean, the rating to show, and the one to sort by")
    print_table(("business", "reviews", "raw", "adjusted", "change", "ranking"), rows)


def show_examples(client: Client) -> None:
    """Explain the rating that each step of the formula moved most."""
    explained = [why for r in client.most_moved(50) if (why := client.why(r.business_id))]
    for cause, (heading, way) in _EXAMPLES.items():
        effects = [next(s.effect for s in why.steps if s.cause == cause) for why in explained]
        sizes = [abs(effect) if way is None else way * effect for effect in effects]
        if max(sizes, default=0) >= _NOTICEABLE:
            _heading(heading)
            click.echo("\n".join(why_lines(explained[sizes.index(max(sizes))])))
