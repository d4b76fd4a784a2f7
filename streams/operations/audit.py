"""Audit the whole store, in one process or in several."""

import time
from collections.abc import Sequence
from functools import partial

from fairstars.errors import FairstarsError
from fairstars.store.database import Database
from fairstars.store.keys import BUCKETS
from fairstars.store.progress import maintenance_under_way, site_totals
from fairstars.store.stored_settings import read_settings
from fairstars.store.writing.audit import STAGES, Audit, Part
from fairstars.store.writing.findings import Finding
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.writer import Writer
from streams.operations.processes import Processes, Progress, default_count

_PATIENCE_SECONDS = 30


def audit_store(
    database: Database, progress: Progress, count: int | None, *, repair: bool
) -> list[Finding]:
    """What was wrong, found by `count` processes. With `repair`, what has a remedy is repaired."""
    if (stored := read_settings(database)) is None:
        raise FairstarsError("Redis holds no ratings: a worker or `fairstars rebuild` fills it")
    writer, deadline = Writer(database, stored.settings), time.monotonic() + _PATIENCE_SECONDS
    with Processes(count or default_count(database, site_totals(database).reviews)) as processes:
        while True:
            stored = writer.look_again()
            if stored.upgrade in (None, "replaying") and stored.revision == stored.recomputed:
                findings = _pass(processes, writer, repair, progress)
                # Rows that a new calibration has yet to reach are not at fault.
                if not findings or writer.look_again().revision == stored.revision:
                    break
            elif time.monotonic() > deadline:
                under_way = maintenance_under_way(database)
                raise FairstarsError(f"{under_way}: let a worker finish that first")
            time.sleep(0.2)
    if repair and any(finding.repairable for finding in findings):
        settle(writer)
    return findings


def _pass(processes: Processes, writer: Writer, repair: bool, progress: Progress) -> list[Finding]:
    findings = []
    for stage in STAGES:
        shares = [
            (part, buckets)
            for part in stage
            for buckets in ([BUCKETS] if part[0] == "orphans" else processes.split(BUCKETS))
        ]
        for found in processes.over_store(writer, partial(_check, repair), shares, progress):
            findings += found
    return findings


def _check(
    repair: bool, writer: Writer, share: tuple[Part, Sequence[int]], progress: Progress
) -> list[Finding]:
    return Audit(writer, repair=repair, progress=progress).check(*share)
