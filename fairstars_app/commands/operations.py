"""What an operator runs beside the workers."""

from typing import TYPE_CHECKING

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars_app.options import KAFKA, RATING, REDIS, json_option, with_settings
from fairstars_app.reading_options import with_mapping
from fairstars_app.tables import print_json_lines, print_table, printable

if TYPE_CHECKING:
    from fairstars.model import Model

_SERVERS = (*KAFKA, "group", *REDIS)
_FINDINGS_SHOWN = 20

_processes_option = click.option(
    "--processes",
    type=click.IntRange(1, 64),
    help="How many share the work.  [default: by the cores, and the size of the job]",
)


@click.command()
@json_option
@with_settings(*_SERVERS)
def status(settings: Settings, as_json: bool) -> None:
    """Check connections, topics, workers, persistence and eviction. Exits 1 on a problem."""
    from fairstars_app.status import checks

    found = checks(settings)
    if as_json:
        print_json_lines(found)
    else:
        print_table(("check", "result", "detail"), map(msgspec.structs.astuple, found))
    if any(check.level == "problem" for check in found):
        raise SystemExit(1)


@click.command()
@click.option("--repair", is_flag=True, help="Mend what is wrong.")
@_processes_option
@with_settings(*REDIS)
def audit(settings: Settings, repair: bool, processes: int | None) -> None:
    """Recompute every bias and rating from the stored reviews, and compare.

    It is safe beside live traffic, and exits 1 if something is left wrong.
    """
    from tqdm import tqdm

    from fairstars.store.database import Database
    from fairstars.store.progress import site_totals
    from streams.operations.audit import audit_store

    database = Database(settings)
    with tqdm(desc="Checking", unit=" items", disable=None, leave=False) as bar:
        findings = audit_store(database, bar.update, processes, repair=repair)
    for kind, id, problem, *_ in findings[:_FINDINGS_SHOWN]:
        click.echo(printable(f"{kind} {id} {problem}"))
    repaired = sum(1 for finding in findings if repair and finding.repairable)
    reviews = site_totals(database).reviews
    click.echo(f"{reviews:,} reviews: {len(findings):,} faults, {repaired:,} repaired.")
    if any(not finding.repairable for finding in findings):
        raise FairstarsError("some reviews must be read again: run `fairstars rebuild`")
    if repaired < len(findings):
        raise FairstarsError("run `fairstars audit --repair` to repair these")


def _prepare(settings: Settings, *, no_mapping: bool = False) -> tuple[Settings, "Model"]:
    """The settings with the store's mapping, unless they have their own, and their model."""
    import logging

    from fairstars.mapping import Mapping
    from fairstars.model import Model
    from fairstars.store.database import Database
    from fairstars.store.stored_settings import stored_mapping
    from streams.logs import start_logging

    start_logging(logging.WARNING)
    mapping = Mapping.of(settings) or stored_mapping(Database(settings))
    return (Mapping() if no_mapping else mapping).applied_to(settings), Model.load(settings.model)


def _preview(settings: Settings, model: "Model", processes: int | None) -> None:
    from tqdm import tqdm

    from fairstars.movement import HEADER
    from fairstars.ratings import RatingSettings
    from fairstars.store.database import Database
    from fairstars.store.stored_settings import describe
    from streams.operations.preview import preview

    wanted = RatingSettings.of(settings, model)
    with tqdm(desc="Scoring", unit=" events", delay=1, disable=None, leave=False) as bar:
        found = preview(Database(settings), model, wanted, bar.update, processes)
    click.echo(f"From {describe(found.before, wanted)}\nto {describe(wanted, found.before)}:\n")
    print_table(HEADER, [movement.row() for movement in found.movements], digits=3)
    for movement in found.movements:
        if largest := sorted(movement.largest, reverse=True):
            click.echo()
            rows = [(id, old / 1000, new / 1000) for _, id, old, new in largest]
            print_table((f"Largest moves of {movement.figure}", "Now", "After"), rows, digits=3)
    if found.unreached:
        click.echo(
            f"\n{found.unreached:,} reviews would keep their old scores: the topic lacks them."
        )
    click.echo(f"\nA dry run over {found.reviews:,} reviews: nothing was written.")


def _replay(settings: Settings, model: "Model", processes: int | None, *, rebuild: bool) -> None:
    from tqdm import tqdm

    from fairstars.ratings import RatingSettings
    from fairstars.store.database import Database
    from fairstars.store.stored_settings import describe
    from streams.operations.rescore import begin, finish

    stored = begin(Database(settings), RatingSettings.of(settings, model), rebuild=rebuild)
    if stored.earlier:
        click.echo(
            "Restart the workers with this model and these settings, now or later. "
            "Those still on the old ones exit when the rescore has caught up.",
            err=True,
        )
    with tqdm(desc="Scoring", unit=" events", mininterval=1, disable=not stored.replaying) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        finish(settings, model, stored, progress, processes)
    click.echo(f"Every rating uses {describe(stored.settings)}.")


@click.command()
@click.option("--dry-run", is_flag=True, help="Show how far ratings would move, and write nothing.")
@_processes_option
@with_settings(*RATING, *_SERVERS)
@with_mapping
def rescore(settings: Settings, dry_run: bool, processes: int | None) -> None:
    """Move the store to another model or other rating settings, beside live traffic.

    Run it again to resume after a crash, or with the old model to go back.
    """
    if dry_run:
        _preview(*_prepare(settings), processes)
    else:
        _replay(*_prepare(settings), processes, rebuild=False)


@click.command()
@click.option("--no-mapping", is_flag=True, help="Drop the stored --column, --where and --scale.")
@_processes_option
@with_settings(*RATING, *_SERVERS)
@with_mapping
def rebuild(settings: Settings, no_mapping: bool, processes: int | None) -> None:
    """Replay the reviews topic into Redis and the scored topic, beside live traffic."""
    _replay(*_prepare(settings, no_mapping=no_mapping), processes, rebuild=True)


COMMANDS = [status, audit, rescore, rebuild]
