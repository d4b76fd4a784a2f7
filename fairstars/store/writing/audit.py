"""Work everything out anew from the stored reviews, and repair what disagrees."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np

from fairstars.store.database import pages
from fairstars.store.keys import BUCKETS, Kind, OwnerKind, row_keys
from fairstars.store.layout import LEADERBOARDS, STATES
from fairstars.store.progress import counters
from fairstars.store.writing.arrays import read_states
from fairstars.store.writing.findings import Finding, check_owners, check_reviews, repair_findings
from fairstars.store.writing.ids import Named
from fairstars.store.writing.kernels.words import COUNTERS
from fairstars.store.writing.public import summarise
from fairstars.store.writing.recompute import Progress, recompute
from fairstars.store.writing.transaction import Transaction
from fairstars.store.writing.writer import Writer

_SECOND_LOOKS = 2
_COUNTER_LOOKS = 6

_Check = Callable[[Sequence[bytes], Transaction], list[Finding]]
# Orphans are public hashes and leaders that have no row. Their keys are in no bucket.
Part = tuple[Literal["rows", "orphans", "counters"], Kind]
# Each stage rests on those before it. Within one, parts and buckets may be checked side by side.
STAGES: Sequence[Sequence[Part]] = (
    [("rows", "review")],
    [("rows", "user")],
    [("rows", "business")],
    [("orphans", "user"), ("orphans", "business")],
    [("counters", "business")],
)


class Audit:
    """Safe beside live traffic: what is merely changing is looked at again, and not reported.

    `after_loss` repairs every doubt at first sight instead. Remedies are harmless where nothing
    was wrong, and a fault must not hide behind the replay that follows a loss.
    """

    def __init__(
        self,
        writer: Writer,
        *,
        repair: bool,
        after_loss: bool = False,
        progress: Progress = lambda _: None,
    ) -> None:
        self._writer = writer
        self._database = writer.database
        self._repair = repair
        self._looks = 0 if after_loss else _SECOND_LOOKS
        self._progress = progress
        self._ids: dict[bytes, str] = {}  # of public keys and leaders that no row answers for

    def run(self) -> list[Finding]:
        """What was wrong. With `repair`, each finding that has a remedy is repaired."""
        return [found for stage in STAGES for part in stage for found in self.check(part, BUCKETS)]

    def check(self, part: Part, buckets: Sequence[int]) -> list[Finding]:
        what, kind = part
        if what == "counters":
            return [finding for bucket in buckets for finding in self._check_counters(bucket)]
        if kind == "review":
            stored = self._writer.look_again()
            generation = 0 if stored.replaying else stored.kept_generation or stored.generation
            check = partial(check_reviews, generation)
        else:
            check = partial(check_owners, kind)
        if what == "orphans" and kind != "review":
            return list(self._examine(check, self._orphans(kind)))
        return list(self._examine(check, self._database.all_keys(kind, buckets)))

    def _orphans(self, kind: OwnerKind) -> Iterator[bytes]:
        for page in pages(self._shown_ids(kind), 10_000):
            keys = row_keys(kind, page)
            for key, id, row in zip(keys, page, self._database.rows(kind, keys), strict=True):
                if not row.id and key not in self._ids:
                    self._ids[key] = id
                    yield key

    def _shown_ids(self, kind: OwnerKind) -> Iterator[str]:
        database = self._database
        yield from database.ids(kind)
        leaderboards = [
            database.keys.leaderboard(n, b) for n in LEADERBOARDS[kind] for b in BUCKETS
        ]
        for _, members in database.scan(leaderboards, "ZSCAN"):
            yield from (member.decode() for member in members)

    def _run(self, work: Callable[[Transaction], list[Finding]]) -> list[Finding]:
        def with_ids(transaction: Transaction) -> list[Finding]:
            transaction.ids.add(Named.of(self._ids))
            return work(transaction)

        return self._writer.run("repair", with_ids)

    def _examine(self, check: _Check, keys: Iterable[bytes]) -> Iterator[Finding]:
        def look(keys: Iterable[bytes]) -> list[Finding]:
            return [
                found for page in pages(keys, 5000) for found in self._run(partial(check, page))
            ]

        for many in pages(keys, 20_000):
            findings = look(many)
            for _ in range(self._looks):
                if findings:
                    time.sleep(0.2)
                    before = set(findings)
                    findings = [f for f in look({f.key for f in findings}) if f in before]
            if self._repair:
                for page in pages(findings):
                    self._run(partial(repair_findings, page))
            self._progress(len(many))
            yield from findings

    def _check_counters(self, bucket: int) -> Iterator[Finding]:
        looks = (self._counters_errors(bucket) for _ in range(_COUNTER_LOOKS))
        still = (errors for errors in looks if errors is not None)
        if (errors := next(still, None)) and errors == next(still, None):
            if self._repair:
                key = self._database.keys.private("counters", bucket)
                self._database.send(
                    ("HINCRBY", key, name, -error) for name, error in errors.items()
                )
            yield Finding("bucket", str(bucket), f"has counters that are off by {errors}", True)

    def _counters_errors(self, bucket: int) -> dict[str, int] | None:
        """None, if the bucket is being written to."""
        database, summed = self._database, np.zeros(len(COUNTERS), np.int64)
        self._progress(0)
        held = counters(database, [bucket])
        kind: OwnerKind
        for kind in ("user", "business"):
            rows = dict(database.all_rows(kind, [bucket]))
            states = read_states(STATES[kind], [row.state for row in rows.values()])
            summaries = summarise(kind, states)
            np.add.at(summed, summaries["counters"], summaries["amounts"])
        if counters(database, [bucket]) != held:
            return None
        held.subtract(dict(zip(COUNTERS, summed.tolist(), strict=True)))
        return {name: off for name, off in held.items() if off}


def reconcile(writer: Writer, progress: Progress = lambda _: None) -> None:
    """A restarted primary may have lost sweeps and removals, which no offset accounts for.

    It may even hold half a commit: an append-only file that was cut off within one is not cut back
    to its start, and a later restart then runs that half.
    """
    Audit(writer, repair=True, after_loss=True, progress=progress).run()
    recompute(writer, progress, everything=True)
