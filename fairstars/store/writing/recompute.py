"""Work every bias and rating out anew from the stored rows, after the formula has changed."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace

from fairstars.store.database import pages
from fairstars.store.keys import OwnerKind
from fairstars.store.progress import site_totals
from fairstars.store.writing.arrays import KEY
from fairstars.store.writing.businesses import business_step
from fairstars.store.writing.public import show
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.transaction import Transaction
from fairstars.store.writing.users import user_step
from fairstars.store.writing.writer import Writer

Progress = Callable[[int], object]

_KINDS: tuple[OwnerKind, ...] = ("user", "business")


def recalibrate(writer: Writer, progress: Progress = lambda _: None) -> None:
    """Fit the calibration to the site, and bring the rows up to the formula if they are behind.

    Users whose bias changes are left pending. After a crash, the next call starts over.
    """
    site = site_totals(writer.database)
    if writer.look_again().recalibrated(site).revision != writer.stored.recomputed:
        stored = writer.update(lambda stored: stored.recalibrated(site))
        recompute(writer, progress)
        writer.update(lambda now: replace(now, recomputed=stored.revision), fence=False)


def recompute(writer: Writer, progress: Progress, *, everything: bool = False) -> None:
    """With `everything`, unchanged rows too are published, and their businesses announced."""
    for kind in _KINDS:
        for page in pages(writer.database.all_keys(kind), 2000):
            writer.run("settings", partial(_recompute, kind, page, everything))
            progress(len(page))


def _recompute(
    kind: OwnerKind, keys: list[bytes], everything: bool, transaction: Transaction
) -> None:
    messages = Messages.touching(np.array(keys, KEY))
    if kind == "user":
        figures, _ = user_step(transaction, messages)
    else:
        transaction.announced = set(keys) if everything else ()
        figures = business_step(transaction, messages)
    show(transaction, figures if everything else [each.changed() for each in figures])
