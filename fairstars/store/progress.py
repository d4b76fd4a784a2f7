"""How far the store has come: its offsets, its counters, and the work that is still to do."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from fairstars.ratings import SiteTotals
from fairstars.store.connection import redis_errors
from fairstars.store.database import Database, first_buckets
from fairstars.store.keys import BUCKETS, OwnerKind
from fairstars.store.session import open_session
from fairstars.store.stored_settings import read_settings


def offset_field(reader: str, topic: str, partition: int | str) -> str:
    return f"offset:{reader}:{topic}:{partition}"


def stored_offsets(
    database: Database, partitions: Iterable[int], reader: str = "workers"
) -> dict[int, int]:
    """How far each partition is stored, on every primary."""
    partitions, buckets = list(partitions), first_buckets(database.bucket_primaries())
    fields = [offset_field(reader, database.settings.topic, p) for p in partitions]
    found = database.send(("HMGET", database.keys.summary(b), *fields) for b in buckets if fields)
    return {p: min(int(offsets[i] or 0) for offsets in found) for i, p in enumerate(partitions)}


def counters(database: Database, buckets: Iterable[int] = BUCKETS) -> Counter[str]:
    """The fields of SiteTotals, `businesses`, `users`, and `bias:N` for users near N tenths."""
    totals = Counter[str]()
    for found in database.send(("HGETALL", database.keys.private("counters", b)) for b in buckets):
        totals.update({name.decode(): int(count) for name, count in found.items()})
    return totals


def _of_each(
    database: Database,
    buckets: Iterable[int],
    verb: str,
    key_of: Callable[[int], str],
    *arguments: Any,
) -> list[Any]:
    """One command on each bucket's key, by a session, which costs less than a pipeline."""
    with open_session(database) as session:
        on = session.primaries
        return session.send([(on[b], (verb, key_of(b), *arguments)) for b in buckets])


def site_totals(database: Database) -> SiteTotals:
    key_of = partial(database.keys.private, "counters")
    found = _of_each(database, BUCKETS, "HMGET", key_of, *SiteTotals._fields)
    return SiteTotals(*(sum(map(int, filter(None, each))) for each in zip(*found, strict=True)))


def pending(
    database: Database, kind: OwnerKind, buckets: Sequence[int] = BUCKETS
) -> dict[int, int]:
    """Those of `buckets` that hold pending rows, each with the time of its oldest mark."""
    key_of = partial(database.keys.pending, kind)
    found = _of_each(database, buckets, "ZRANGE", key_of, 0, 0, "WITHSCORES")
    return {b: int(float(mark[1])) for b, mark in zip(buckets, found, strict=True) if mark}


def incarnation(database: Database) -> bytes:
    """Changes whenever a primary restarts, is replaced or is flushed, and so may have lost writes.

    It also changes when the topic for rating changes begins anew, and needs every rating.
    """
    with redis_errors(database.settings):
        runs = sorted(str(node.info("server").get("run_id")) for node in database.primaries())
    buckets = first_buckets(database.bucket_primaries())
    births = database.send(("HGET", database.keys.summary(b), "born") for b in buckets)
    notes = *births, database.ask("GET", feed_key(database))
    return b",".join([*map(str.encode, runs), *(note or b"" for note in notes)])


def feed_key(database: Database) -> str:
    """Names the topic for rating changes, for as long as no change has been passed over."""
    return f"{database.keys.prefix}:feed"


def reconciled_key(database: Database) -> str:
    """Holds the incarnation that was last reconciled."""
    return f"{database.keys.prefix}:reconciled"


def maintenance_under_way(database: Database) -> str | None:
    """What has been begun on the whole store and not finished, in words."""
    stored = read_settings(database)
    if stored and stored.upgrade:
        return f"the store is being upgraded ({stored.upgrade})"
    if stored and stored.revision != stored.recomputed:
        return "ratings are being recomputed for a new calibration or formula"
    return None


def maintenance_due(database: Database) -> str | None:
    """What workers have yet to do to the whole store, in words."""
    if (stored := read_settings(database)) is None:
        return None
    if database.ask("GET", reconciled_key(database)) != incarnation(database):
        return "Redis has restarted, and is yet to be reconciled"
    if stored.recalibrated(site_totals(database)) != stored:
        return "the calibration is yet to be fitted to the site"
    return maintenance_under_way(database)
