"""Commands that read or write files: score, publish, ratings and export."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from fairstars.ratings import Rating, RatingSettings, UserBias
from fairstars.settings import Settings
from fairstars_app.options import KAFKA, RATING, REDIS, json_option, with_settings
from fairstars_app.reading_options import with_reading
from fairstars_app.tables import print_json_lines, print_table

if TYPE_CHECKING:
    from offline.reading import ReadOptions

_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
_format = click.option(
    "--format",
    "extension",
    type=click.Choice(["csv", "jsonl", "parquet"]),
    default="csv",
    help="Format of the files in --out.",
)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@_files
@with_settings("model")
@with_reading
def score(files: tuple[str, ...], settings: Settings, reading: "ReadOptions") -> None:
    """Score files of reviews, with no servers.

    Writes JSON lines to standard output, in input order. A FILE of - is standard input.
    """
    from fairstars.model import Model
    from offline.file_ratings import scored_batches
    from offline.reading import read_reviews

    for batch in scored_batches(read_reviews(files, reading), Model.load(settings.model)):
        print_json_lines(batch)


@click.command()
@_files
@click.option("--live", is_flag=True, help="Publish as new events, rather than as history.")
@with_settings(*KAFKA)
@with_reading
def publish(files: tuple[str, ...], live: bool, settings: Settings, reading: "ReadOptions") -> None:
    """Send files of reviews to Kafka, for the workers to score.

    They go as history, which never overwrites a newer edit and is safe to send again. A FILE
    of - is standard input.
    """
    from fairstars.kafka.publishing import Publisher
    from offline.history import as_history
    from offline.loaded import LoadedReviews
    from offline.reading import read_events

    events = read_events(files, reading, LoadedReviews(settings))
    with closing(Publisher(settings)) as publisher:
        count = publisher.publish_many(events if live else as_history(events))
    click.echo(f"Published {count:,} event{'s' * (count != 1)} to {settings.topic}.")


@click.command()
@_files
@click.option("--top", type=click.IntRange(1), metavar="N", help="Print only the best N.")
@json_option
@click.option("--out", type=_FOLDER, help="Write all ratings and biases to this folder instead.")
@_format
@with_settings(*RATING)
@with_reading
def ratings(
    files: tuple[str, ...],
    top: int | None,
    as_json: bool,
    out: Path | None,
    extension: str,
    settings: Settings,
    reading: "ReadOptions",
) -> None:
    """Rate the businesses in files of reviews, with no servers.

    The ratings are those that `publish` and a worker would give, best ranking first.
    """
    from fairstars.model import Model
    from offline.file_ratings import rate
    from offline.reading import read_events

    if out is None and extension != "csv":
        raise click.UsageError("--format is for the files in --out; to print JSON, pass --json")
    if out is not None and (top or as_json):
        raise click.UsageError("--top and --json are for printing, and --out prints no ratings")
    model = Model.load(settings.model)
    formula = RatingSettings.of(settings, model).formula
    businesses, users = rate(read_events(files, reading), model, formula)
    best = sorted(businesses.values(), key=lambda one: (-one.ranking, one.business_id))[:top]
    if out is not None:
        _export(best, users.values(), out, extension)
    elif as_json:
        print_json_lines(best)
    else:
        print_table(Rating.__struct_fields__, map(msgspec.structs.astuple, best))


@click.command()
@click.option("--out", type=_FOLDER, default=".", help="Folder for the two files.")
@_format
@with_settings(*REDIS)
def export(out: Path, extension: str, settings: Settings) -> None:
    """Write every rating and bias in Redis to files.

    They are named ratings and users, and replace any earlier ones.
    """
    from fairstars.client import Client

    with closing(Client(settings)) as client:
        _export(client.all_ratings(), client.all_users(), out, extension)


def _export(rated: Iterable[Rating], users: Iterable[UserBias], out: Path, extension: str) -> None:
    from offline import exporting

    for path, count in exporting.export(rated, users, out, extension).items():
        click.echo(f"Wrote {count:,} row{'s' * (count != 1)} to {path}.")


COMMANDS = [score, publish, ratings, export]
