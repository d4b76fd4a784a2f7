"""Work every bias and rating out anew from the stored rows, after the formula has changed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np
from msgspec.structs import replace

from fairstars.store.database import pages
from fairstars.store.keys import BUCKETS, OwnerKind
from fairstars.store.layout import USER
from fairstars.store.progress import site_totals
from fairstars.store.stored_settings import NamedSettings, StoredSettings
from fairstars.store.writing.arrays import KEY, read_states
from fairstars.store.writing.businesses import business_step
from fairstars.store.writing.public import changed, show
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.sweep import settle_users
from fairstars.store.writing.transaction import Transaction
from fairstars.store.writing.users import affected, user_step
from fairstars.store.writing.writer import Writer

Progress = Callable[[int], object]
BucketJob = Callable[[Writer, Sequence[int], Progress], object]

_OF_BIAS = ("k", "min_reviews", "min_businesses", "max_bias", "one_vote")
_KINDS: tuple[OwnerKind, ...] = ("user", "business")


def recalibrate(
    writer: Writer,
    progress: Progress = lambda _: None,
    spread: Callable[[BucketJob], object] | None = None,
) -> None:
    """Fit the calibration to the site, and bring the rows up to the formula if they are behind.

    Users whose bias changes may be left pending. After a crash, the next call starts over.
    `spread` runs a job over all buckets, in place of this process.
    """
    site = site_totals(writer.database)
    if writer.look_again().recalibrated(site).revision != writer.stored.recomputed:
        stored = writer.update(lambda stored: _noted(stored, stored.recalibrated(site)))
        kinds = _stale_kinds(stored)
        jobs: list[BucketJob] = [partial(_recompute_rows, kind, False) for kind in kinds]
        if len(jobs) > 1:  # The businesses that this writes need not be written again.
            jobs.insert(1, settle_users)
        for job in jobs:
            spread(job) if spread else job(writer, BUCKETS, progress)
        writer.update(lambda now: replace(now, recomputed=stored.revision), fence=False)


def revised(stored: StoredSettings, newest: NamedSettings) -> StoredSettings:
    """The settings with another formula."""
    return _noted(stored, replace(stored, newest=newest, revision=stored.revision + 1))


def _noted(stored: StoredSettings, after: StoredSettings) -> StoredSettings:
    """`after`, with a note if only one kind of row depends on what has changed."""
    if after.revision == stored.revision:
        return after
    old, new = stored.formula._asdict(), after.formula._asdict()
    kinds = {"user" if name in _OF_BIAS else "business" for name in new if new[name] != old[name]}
    if old["site_residual"] != new["site_residual"]:
        kinds.add("user")
    if stored.revision != stored.recomputed:
        kinds.update(_stale_kinds(stored))
    return replace(after, stale=(after.revision, [kind for kind in _KINDS if kind in kinds]))


def _stale_kinds(stored: StoredSettings) -> Sequence[OwnerKind]:
    """A business's votes follow their users' biases by the sweep, and need no pass for those."""
    return stored.stale[1] if stored.stale and stored.stale[0] == stored.revision else _KINDS


def recompute(writer: Writer, progress: Progress, *, everything: bool = False) -> None:
    """With `everything`, unchanged rows too are published, and their businesses announced."""
    for kind in _KINDS:
        _recompute_rows(kind, everything, writer, BUCKETS, progress)


def _recompute_rows(
    kind: OwnerKind, everything: bool, writer: Writer, buckets: Sequence[int], progress: Progress
) -> None:
    if kind == "user" and not everything:
        keys = _affected_users(writer, buckets, progress)
    else:
        keys = writer.database.all_keys(kind, buckets)
    for page in pages(keys, 5000):
        writer.run("settings", partial(_recompute, kind, page, everything))
        progress(len(page))


def _affected_users(writer: Writer, buckets: Sequence[int], progress: Progress) -> Iterator[bytes]:
    """Most users have too few reviews for a bias under any formula, and their totals show that."""
    for page in pages(writer.database.all_rows("user", buckets), 5000):
        states = read_states(USER, [row.state for _, row in page])
        chosen = affected(writer.stored.formula, states)
        yield from (key for key, _ in compress(page, chosen.tolist()))
        progress(len(page) - int(chosen.sum()))


def _recompute(
    kind: OwnerKind, keys: list[bytes], everything: bool, transaction: Transaction
) -> None:
    messages, transaction.renewing = Messages.touching(np.array(keys, KEY)), everything
    if kind == "user":
        figures, _ = user_step(transaction, messages)
    else:
        figures = business_step(transaction, messages)
    show(transaction, figures if everything else changed(figures))
