"""Show a study: as tables, as JSON or as a web page."""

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
from fairstars.terminal import printable_json, printable_lines
from fairstars_app.tables import print_table

if TYPE_CHECKING:
    from offline.findings import Finding, Study


def reporting(start: Callable[..., "Study"]) -> Callable[..., None]:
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
        if any(finding.failed for finding in report.findings.values()):
            raise SystemExit(1)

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
