"""`evaluate`: measure a model, or compare two."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairstars.settings import Settings
from fairstars_app.options import RATING, with_settings
from fairstars_app.reading_options import with_reading
from fairstars_app.studies import reporting

if TYPE_CHECKING:
    from offline.findings import Study
    from offline.reading import ReadOptions


@click.command()
@reporting
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=200_000,
    help="Most reviews to use. Beyond it, a sample of businesses is drawn.",
)
@click.option(
    "--model",
    "folders",
    metavar="DIR",
    multiple=True,
    help="A folder from `fairstars train`, or `starter`. Give the old and then the new to compare "
    "two.  [FAIRSTARS_MODEL]",
)
@with_settings(*(name for name in RATING if name != "model"))
@with_reading
def evaluate(
    files: tuple[str, ...],
    folders: tuple[str, ...],
    limit: int,
    seed: int,
    settings: Settings,
    reading: "ReadOptions",
) -> "Study":
    """Measure a model, and whether adjusted ratings help, on reviews that it has not seen.

    Parts that need votes or repeat users say so if the files have none.
    With --model OLD --model NEW, it compares them, and exits 1 if NEW is clearly worse.
    """
    from fairstars.model import Model
    from fairstars.ratings import RatingSettings
    from offline.evaluation import study
    from offline.reading import read_reviews

    if len(folders) > 2:
        raise click.UsageError("give --model once, or twice to compare: the old, then the new")
    models = [
        Model.load(None if folder == "starter" and not Path(folder).exists() else folder)
        for folder in folders or [settings.model]
    ]
    rated_by = [(model, RatingSettings.of(settings, model).formula) for model in models]
    return study.evaluate(read_reviews(files, reading), rated_by, limit, seed)


COMMANDS = [evaluate]
