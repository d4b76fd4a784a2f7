"""`evaluate` and `reproduce`: measure a model, or run the papers' experiments again."""

import functools
import os
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars.terminal import printable_json, printable_lines
from fairstars_app.options import RULE, with_settings
from fairstars_app.reading_options import with_reading
from fairstars_app.tables import print_table

if TYPE_CHECKING:
    from offline.findings import Finding, Study
    from offline.reading import ReadOptions

_PAPER_LIMITS = {"helpfulness": 15_000, "bias": 20_000}


def _reporting(start: Callable[..., "Study"]) -> Callable[..., None]:
    """Give a command its files and output options, and show the study that it returns."""

    @click.argument("files", metavar="FILE...", nargs=-1, required=True)
    @click.option(
        "--report",
        "page",
        metavar="FILE.html",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Also write one self-contained web page, with plots.",
    )
    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not tables.")
    @click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="For every draw.")
    @functools.wraps(start)
    def run(*, page: Path | None, as_json: bool, **arguments: Any) -> None:
        from offline.findings import Report

        if page:
            _check_destination(page, arguments["files"])
        started = time.process_time()
        study = start(**arguments)
        report = Report(study.title, study.summary)
        if not as_json:
            click.secho(study.title, bold=True)
            _say(study.summary)
        for title, finding in study.findings:
            report.findings[title] = finding
            if not as_json:
                _print_finding(title, finding)
        if as_json:
            click.echo(printable_json(msgspec.json.format(msgspec.json.encode(report.as_json()))))
        if page:
            from offline.findings.page import render

            _write(page, render(report))
        click.echo(f"\nTook {time.process_time() - started:.0f} s of CPU.", err=True)

    return run


def _check_destination(page: Path, files: tuple[str, ...]) -> None:
    """Find out before the work, not after it, that the page cannot be written."""
    if not (page.parent.is_dir() and os.access(page.parent, os.W_OK)):
        raise FairstarsError(f"cannot write {page}: {page.parent} is not a writable folder")
    # `--report *.jsonl`, with the page's name forgotten, must not cost a file of reviews.
    is_input = any(page.resolve() == Path(file).resolve() for file in files)
    if is_input or (page.is_file() and page.suffix.lower() not in (".html", ".htm")):
        raise FairstarsError(f"--report would overwrite {page}; name a file that ends in .html")


def _write(page: Path, html: str) -> None:
    try:
        page.write_text(html, encoding="utf-8")
    except OSError as error:
        raise FairstarsError(f"cannot write {page}: {error.strerror}") from None
    click.echo(f"\nWrote {page}", err=True)


def _say(text: str) -> None:
    click.echo(printable_lines(textwrap.fill(text, 100)))


def _print_finding(title: str, finding: "Finding") -> None:
    click.secho(f"\n== {title}", bold=True)
    _say(f"Not run: {finding.not_run}." if finding.not_run else finding.method)
    for table in finding.tables:
        click.echo(f"\n{table.title}:" if len(finding.tables) > 1 else "")
        print_table(table.header, table.cells(), table.digits)
    if finding.answer:
        click.echo()
        _say(finding.answer)


@click.command()
@_reporting
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=200_000,
    help="Most reviews to use. Beyond it, a sample of businesses is drawn.",
)
@with_settings(*RULE)
@with_reading
def evaluate(
    files: tuple[str, ...], limit: int, seed: int, settings: Settings, reading: "ReadOptions"
) -> "Study":
    """Measure a model, and whether adjusted ratings help, on reviews that it has not seen.

    Parts that need votes or repeat users say so if the files have none.
    """
    from fairstars.model import Model
    from fairstars.ratings import RatingSettings
    from offline.evaluation import study
    from offline.reading import read_reviews

    model = Model.load(settings.model)
    formula = RatingSettings.of(settings, model).formula
    return study.evaluate(read_reviews(files, reading), model, formula, limit, seed)


@click.command()
@click.argument("paper", type=click.Choice(list(_PAPER_LIMITS)))
@_reporting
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


COMMANDS = [evaluate, reproduce]
