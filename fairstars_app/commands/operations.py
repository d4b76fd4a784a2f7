"""What an operator runs beside the workers."""

import time

import click
import msgspec

from fairstars.errors import FairstarsError
from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, RULE, json_option, with_settings
from fairstars_app.reading_options import with_mapping
from fairstars_app.tables import print_json_lines, print_table, printable

_SERVERS = (*KAFKA, "group", *REDIS)
_FINDINGS_SHOWN = 20
_PATIENCE_SECONDS = 30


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
@with_settings(*REDIS)
def audit(settings: Settings, repair: bool) -> None:
    """Recompute every bias and rating from the stored reviews, and compare.

    It is safe beside live traffic, and exits 1 if something is left wrong.
    """
    from tqdm import tqdm

    from fairstars.store.database import Database
    from fairstars.store.progress import maintenance_under_way
    from fairstars.store.stored_settings import read_settings
    from fairstars.store.writing.audit import Audit
    from fairstars.store.writing.sweep import settle
    from fairstars.store.writing.writer import Writer

    database = Database(settings)
    if (stored := read_settings(database)) is None:
        raise FairstarsError("Redis holds no ratings: a worker or `fairstars rebuild` fills it")
    writer, deadline = Writer(database, stored.settings), time.monotonic() + _PATIENCE_SECONDS
    while True:
        stored = writer.look_again()
        if stored.upgrade in (None, "replaying") and stored.revision == stored.recomputed:
            with tqdm(desc="Checking", unit=" items", disable=None, leave=False) as bar:
                inspection = Audit(writer, repair=repair, progress=bar.update)
                findings = inspection.run()
            # Rows that a new calibration has yet to reach are not at fault.
            if not findings or writer.look_again().revision == stored.revision:
                break
        elif time.monotonic() > deadline:
            raise FairstarsError(
                f"{maintenance_under_way(database)}: let a worker finish that first"
            )
        time.sleep(0.2)
    for kind, id, problem, *_ in findings[:_FINDINGS_SHOWN]:
        click.echo(printable(f"{kind} {id} {problem}"))
    mended = sum(1 for finding in findings if repair and finding.mendable)
    if mended:
        settle(writer)
    click.echo(f"{inspection.reviews:,} reviews: {len(findings):,} faults, {mended:,} mended.")
    if any(not finding.mendable for finding in findings):
        raise FairstarsError("some reviews must be read again: run `fairstars rebuild`")
    if mended < len(findings):
        raise FairstarsError("run `fairstars audit --repair` to mend these")


def _replay(settings: Settings, *, rebuild: bool, no_mapping: bool = False) -> None:
    import logging

    from tqdm import tqdm

    from fairstars.mapping import Mapping
    from fairstars.model import Model
    from fairstars.ratings import RatingSettings
    from fairstars.store.database import Database
    from fairstars.store.stored_settings import describe, stored_mapping
    from streams.logs import start_logging
    from streams.operations.rescore import begin, finish

    start_logging(logging.WARNING)
    mapping = Mapping.of(settings) or stored_mapping(Database(settings))
    settings = (Mapping() if no_mapping else mapping).applied_to(settings)
    model = Model.load(settings.model)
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

        finish(settings, model, stored, progress)
    click.echo(f"Every rating uses {describe(stored.settings)}.")


@click.command()
@with_settings(*RULE, *_SERVERS)
@with_mapping
def rescore(settings: Settings) -> None:
    """Move the store to another model or other rating settings, beside live traffic.

    Run it again to resume after a crash, or with the old model to go back.
    """
    _replay(settings, rebuild=False)


@click.command()
@click.option("--no-mapping", is_flag=True, help="Drop the stored --column, --where and --scale.")
@with_settings(*RULE, *_SERVERS)
@with_mapping
def rebuild(settings: Settings, no_mapping: bool) -> None:
    """Replay the reviews topic into Redis and the scored topic, beside live traffic."""
    _replay(settings, rebuild=True, no_mapping=no_mapping)


COMMANDS = [status, audit, rescore, rebuild]
