"""The benchmark command."""

import importlib
import json
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks.bench import Bench
from benchmarks.hardware import describe_hardware
from benchmarks.sizes import FULL, QUICK
from fairstars.errors import FairstarsError

USUAL = ("pipelines", "shapes", "latency", "maintenance", "model", "queries", "commands")
SECTIONS = (*USUAL, "files", "scale")


def _sections(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(SECTIONS):
        raise click.BadParameter(f"{', '.join(sorted(unknown))} is not among {', '.join(SECTIONS)}")
    return text.split(",")


def _counts(text: str) -> list[int]:
    counts = [int(part) for part in text.split(",")]
    if min(counts) < min(QUICK.scale):
        raise click.BadParameter(f"fewer than {min(QUICK.scale)} reviews are too few to time")
    return counts


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--only", type=_sections, metavar="SECTION,...", help=f"Of {', '.join(SECTIONS)}.")
@click.option("--large", is_flag=True, help="Add `files` and `scale`, with millions of reviews.")
@click.option("--quick", is_flag=True, help="Small sizes, which show only that the suite works.")
@click.option("--prepare", is_flag=True, help="Only train and compile what a run needs.")
@click.option(
    "--baseline",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Another checkout of Fairstars, whose worker runs beside this one's.",
)
@click.option("--repeats", type=click.IntRange(1), default=1, help="Of `pipelines` and `shapes`.")
@click.option("--sizes", type=_counts, metavar="N,...", help="Review counts that `scale` compares.")
@click.option(
    "--json",
    "out",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Save the figures here too, after each table.",
)
def main(
    files: tuple[Path, ...],
    only: list[str] | None,
    large: bool,
    quick: bool,
    prepare: bool,
    baseline: Path | None,
    repeats: int,
    sizes: list[int] | None,
    out: Path | None,
) -> None:
    """Measure Fairstars on the reviews in FILES, with local servers of its own.

    `pipelines` and `model` use each file. The rest use the one with the most reviews a user.

    Prints Markdown. A missed target is only reported; the exit code is 1 if a section failed to
    run, or a pipeline gave wrong results.
    """
    if not all(map(find_spec, ("confluent_kafka", "fasttext", "lightgbm"))):
        raise click.ClickException("the peers are not installed: run `pip install -e '.[peers]'`")
    # Leaving by an exception stops the servers, which would otherwise outlive this process.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    if baseline and not (baseline / "fairstars_app").is_dir():
        raise click.ClickException(f"{baseline} is not a checkout of Fairstars")
    chosen = QUICK if quick or prepare else FULL
    chosen = replace(chosen, repeats=repeats, scale=tuple(sizes or chosen.scale))
    try:
        bench = Bench(files, chosen, baseline, quick or prepare)
    except FairstarsError as error:
        raise click.ClickException(str(error)) from None
    with bench:
        if prepare:
            _prepare(bench)
        elif _measure(bench, only or (SECTIONS if large else USUAL), out):
            sys.exit(1)


def _prepare(bench: Bench) -> None:
    from benchmarks.builds import OURS, baseline
    from benchmarks.draining import drain
    from benchmarks.peers.training import fit_fairstars, fit_strong, fit_usual, trained
    from offline.tagger import load_tagger

    load_tagger()
    for corpus in bench.corpora:
        trained(corpus, fit_strong)
    trained(bench.corpus, fit_usual)
    trained(bench.corpora[-1], fit_fairstars)
    few = bench.backlog(lambda: bench.corpus.grown(bench.sizes.warm_up))
    drain(bench, few, baseline(bench.baseline) if bench.baseline else OURS, 1)


def _measure(bench: Bench, sections: Sequence[str], out: Path | None) -> list[str]:
    """Returns the sections that failed."""
    setting = [describe_hardware(), *(corpus.describe() for corpus in bench.corpora)]
    if bench.is_quick:
        setting.append("These are --quick sizes: do not quote the figures.")
    click.echo("# Benchmarks\n\n" + "\n\n".join(setting))
    tables, failed = [], []

    def save() -> None:
        if out:
            report = {"setting": setting, "sizes": asdict(bench.sizes), "tables": tables}
            out.write_text(json.dumps(report | {"failed": failed}, indent=1))

    save()
    for section in sections:
        began = time.monotonic()
        click.echo(f"\n## {section}")
        try:
            for table in importlib.import_module(f"benchmarks.sections.{section}").measure(bench):
                click.echo(f"\n{table.markdown()}")
                tables.append({"section": section} | asdict(table))
                save()
        except Exception:
            traceback.print_exc()
            click.echo("\nThis section failed.")
            failed.append(section)
            save()
        click.echo(f"{section} took {time.monotonic() - began:.0f} s", err=True)
    return failed


main()
