"""Drain pending rows. A mark is cleared only if its row held still, so a crash loses nothing.

Draining a user carries their bias and votes to every business that they have reviewed. Draining a
business sees to its public hash, and announces its rating.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from fairstars.errors import Unavailable
from fairstars.store.database import Database
from fairstars.store.keys import OwnerKind, row_keys
from fairstars.store.progress import pending
from fairstars.store.writing.businesses import business_step
from fairstars.store.writing.ids import Named
from fairstars.store.writing.lease import leased
from fairstars.store.writing.public import Figures, changed, publish, read_figures, release, show
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.transaction import Transaction
from fairstars.store.writing.users import user_step
from fairstars.store.writing.writer import Writer

Announce = Callable[[Sequence[Figures]], object]

# A business is written once for all the users of a pass, so a backlog is best drained in few.
ROWS_A_PASS = 32_000
_MOST_A_BUCKET = 2000
_PAUSE_SECONDS = 0.02


@contextmanager
def turn_at(database: Database, kind: OwnerKind, due: Sequence[int]) -> Iterator[list[int]]:
    """Lease some of these buckets: as many as fill one pass, so that others can drain the rest."""
    rows = database.ask("ZCARD", database.keys.pending(kind, random.choice(due)))
    share = random.sample(due, min(len(due), ROWS_A_PASS // min(rows or 1, _MOST_A_BUCKET)))
    turns = {database.keys.private(f"{kind}-lease", bucket): bucket for bucket in sorted(share)}
    with leased(database, list(turns)) as lease:
        yield [turns[key] for key in lease.keys]


def _due(
    transaction: Transaction, kind: OwnerKind, buckets: Sequence[int], marked_by: int, most: int
) -> np.ndarray:
    session, key_of = transaction.session, transaction.session.keys.pending
    page = 0, marked_by, "LIMIT", 0, min(most // max(len(buckets), 1), _MOST_A_BUCKET)
    calls = [(session.primaries[b], ("ZRANGEBYSCORE", key_of(kind, b), *page)) for b in buckets]
    ids = [id.decode() for reply in session.send(calls) for id in reply]
    transaction.ids.add(named := Named.of(dict(zip(row_keys(kind, ids), ids, strict=True))))
    return named.keys


def drain_users(
    writer: Writer, buckets: Sequence[int], marked_by: int, most: int = ROWS_A_PASS
) -> int:
    """Drain some of the users who were marked by a time. Returns how many, with their reviews."""

    def work(transaction: Transaction) -> int:
        if not len(keys := _due(transaction, "user", buckets, marked_by, most)):
            return 0
        users, onward = user_step(transaction, Messages.touching(keys), sweeping=True)
        messages = Messages.joined(*onward)
        show(transaction, changed(business_step(transaction, messages)))
        publish(transaction, users)
        transaction.verify()
        release(transaction, users, done=True)
        return len(keys) + len(messages.owners)

    return writer.run("bias", work)


def drain_businesses(
    writer: Writer,
    buckets: Sequence[int],
    marked_by: int,
    announce: Announce,
    most: int = ROWS_A_PASS,
) -> int:
    """Drain some of the businesses that were marked by a time. Returns how many."""

    def work(transaction: Transaction) -> int:
        if not len(keys := _due(transaction, "business", buckets, marked_by, most)):
            return 0
        businesses = read_figures(transaction, "business", keys)
        publish(transaction, businesses)
        try:
            announce(businesses)
        except Unavailable:  # Some may have arrived, and after another worker's newer ones.
            release(transaction, businesses)
            raise
        release(transaction, businesses, done=True)
        return len(keys)

    return writer.run("bias", work)


def settle_users(writer: Writer, buckets: Sequence[int], progress: Callable[[int], object]) -> None:
    """Drain the users who are pending in some buckets now, beside any worker that does so too."""
    database, now = writer.database, writer.database.now()
    while due := [b for b, at in pending(database, "user", buckets).items() if at <= now]:
        with turn_at(database, "user", due) as ours:
            progress(drain_users(writer, ours, now))
        if not ours:
            time.sleep(_PAUSE_SECONDS)


def settle(
    writer: Writer,
    announce: Announce | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> None:
    """Drain all that is pending now. Without `announce`, businesses are left to the workers."""
    _drain_all(writer, "user", lambda *due: progress(drain_users(writer, *due)))
    if announce:
        _drain_all(writer, "business", partial(drain_businesses, writer, announce=announce))


def _drain_all(writer: Writer, kind: OwnerKind, drain: Callable[[list[int], int], object]) -> None:
    for _ in range(2):  # A pass that was under way may end by marking its row again.
        now = writer.database.now()
        while due := [b for b, at in pending(writer.database, kind).items() if at <= now]:
            drain(due, now)
