"""The benchmark command."""

import importlib
import json
import signal
import sys
import time
import traceback
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TextIO

import click

from benchmarks.bench import Bench
from benchmarks.hardware import describe_hardware
from benchmarks.sizes import FULL, LARGE, QUICK
from fairstars.errors import FairstarsError

SECTIONS = ("pipelines", "model", "latency", "scale", "commands")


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
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--only", type=_sections, default=",".join(SECTIONS), metavar="SECTION,...", show_default=True
)
@click.option("--quick", is_flag=True, help="Small sizes, which show only that the suite works.")
@click.option("--sizes", type=_counts, metavar="N,...", help="Review counts that `scale` compares.")
@click.option("--large", is_flag=True, help=f"Add {LARGE:,} reviews to `scale`.")
@click.option("--json", "out", type=click.File("w", lazy=False), help="Save the figures here too.")
def main(
    file: Path,
    only: list[str],
    quick: bool,
    sizes: list[int] | None,
    large: bool,
    out: TextIO | None,
) -> None:
    """Measure Fairstars on the reviews in FILE, with local servers of its own.

    Prints Markdown. A missed target is only reported; the exit code is 1 if a section failed to
    run, or a pipeline gave wrong results.
    """
    if not all(map(find_spec, ("confluent_kafka", "fasttext", "lightgbm"))):
        raise click.ClickException("the peers are not installed: run `pip install -e '.[peers]'`")
    # Leaving by an exception stops the servers, which would otherwise outlive this process.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    chosen = QUICK if quick else FULL
    chosen = replace(chosen, scale=(*(sizes or chosen.scale), *([LARGE] if large else [])))
    try:
        bench = Bench(file, chosen)
    except FairstarsError as error:
        raise click.ClickException(str(error)) from None

    setting = [describe_hardware(), f"{file.name}: {bench.corpus.describe()}."]
    if quick:
        setting.append("These are --quick sizes: do not quote the figures.")
    click.echo("# Benchmarks\n\n" + "\n\n".join(setting))
    tables, failed = [], []
    with bench:
        for section in only:
            began = time.monotonic()
            click.echo(f"\n## {section}")
            try:
                module = importlib.import_module(f"benchmarks.sections.{section}")
                for table in module.measure(bench):
                    click.echo(f"\n{table.markdown()}")
                    tables.append({"section": section} | asdict(table))
            except Exception:
                traceback.print_exc()
                click.echo("\nThis section failed.")
                failed.append(section)
            click.echo(f"{section} took {time.monotonic() - began:.0f} s", err=True)
    if out:
        report = {"setting": setting, "sizes": asdict(chosen), "tables": tables, "failed": failed}
        out.write(json.dumps(report, indent=1))
    sys.exit(1 if failed else 0)


main()
