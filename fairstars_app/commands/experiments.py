"""`reproduce`: run the papers' experiments again."""

import functools
from typing import TYPE_CHECKING

import click

from fairstars_app.reading_options import with_reading
from fairstars_app.studies import reporting

if TYPE_CHECKING:
    from offline.findings import Study
    from offline.reading import ReadOptions

_PAPER_LIMITS = {"helpfulness": 15_000, "bias": 20_000}


@click.command()
@click.argument("paper", type=click.Choice(list(_PAPER_LIMITS)))
@reporting
@click.option(
    "--limit",
    type=click.IntRange(100),
    help="Most reviews to use. Beyond it, a sample of users is drawn.  [default: "
    + ", ".join(f"{limit} for {paper}" for paper, limit in _PAPER_LIMITS.items())
    + "]",
)
@with_reading
def reproduce(
    paper: str, files: tuple[str, ...], limit: int | None, seed: int, reading: "ReadOptions"
) -> "Study":
    """Run a paper's experiments on your reviews, with its figures beside yours. Takes minutes.

    \b
    helpfulness  Jónsson and Platt, "Helpfulness in Amazon Reviews" (needs votes)
    bias         Yan, Ji and Li, "Rating the Raters"
    """
    from fairstars_app.local.downloads import cache_folder
    from offline.papers import bias, helpfulness
    from offline.reading import read_reviews
    from offline.tagger import load_tagger

    run = helpfulness.reproduce if paper == "helpfulness" else bias.reproduce
    tagger = functools.partial(load_tagger, cache_folder())
    return run(read_reviews(files, reading), tagger, limit or _PAPER_LIMITS[paper], seed)


COMMANDS = [reproduce]
