"""Upgrade Redis state of format 1, in phases that are each safe to repeat.

1. Copying. Reviews go through the usual steps into the new rows. Workers wait, and the public
   hashes keep their old figures.
2. Publishing. Each public hash gets its new figures. Workers run.
3. Cleaning. The old keys are removed.
4. Replaying. Format 1 kept no dates of writing, votes or consensus, so a worker reads these from
   the records that Kafka still holds.
"""

import time
from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np
from msgspec.structs import replace

from fairstars.errors import FairstarsError, SettingsMismatch
from fairstars.identities import canonical_user
from fairstars.ratings import RatingSettings
from fairstars.store.database import Database
from fairstars.store.format_1 import STARTER_MODEL, Format1, OldReview, Rules
from fairstars.store.keys import row_keys
from fairstars.store.layout import REVIEW
from fairstars.store.progress import incarnation, offset_field
from fairstars.store.stored_settings import (
    NamedSettings,
    NotUpgraded,
    StoredSettings,
    read_settings,
    swap_settings,
)
from fairstars.store.writing.arrays import KEY, blank
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.ids import Named
from fairstars.store.writing.offsets import Span
from fairstars.store.writing.recompute import Progress, recalibrate, recompute
from fairstars.store.writing.steps import pass_on
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.transaction import Transaction
from fairstars.store.writing.writer import Writer
from fairstars.versions import event_time, upgraded

_FSYNC_SECONDS = 1.5


def begin_upgrade(database: Database, settings: RatingSettings) -> None:
    """If the store is of format 1, claim it. From then on, workers of that release exit."""
    while _needs_upgrade(database):
        text = database.ask("GET", database.keys.settings)
        try:
            old = msgspec.json.decode(text, type=Rules)
        except msgspec.ValidationError:
            return  # Another worker has just claimed it.
        if old.sharded != database.is_cluster:
            raise FairstarsError(
                "this state of format 1 was copied between one server and a Cluster, whose layouts "
                "differed: start workers on an empty Redis, and they will replay the topic"
            )
        on_starter = database.settings.model is None and old.rule.model == STARTER_MODEL
        if not (on_starter or old.rule.model == settings.model):
            raise SettingsMismatch(
                f"the ratings in Redis use model {old.rule.model}, but this process has "
                f"{settings.model}. Upgrade with the store's model, and rescore afterwards."
            )
        new = StoredSettings(
            NamedSettings.of(settings),
            generation=old.generation + 1,
            kept_generation=None if old.replaying else old.generation,
            replaying=True,
            upgrade="copying",
        )
        swap_settings(database, text, new)


def _needs_upgrade(database: Database) -> bool:
    try:
        read_settings(database)
    except NotUpgraded:
        return True
    return False


def move_rows(writer: Writer, progress: Progress) -> None:
    """Carry an upgrade through its first three phases."""
    database, old = writer.database, Format1(writer.database)
    while writer.look_again().upgrade in ("copying", "publishing"):
        began = incarnation(database)
        _copy(writer, old, began, progress)
        recalibrate(writer, progress)
        settle(writer, progress=progress)
        writer.update(partial(_advance, "copying", "publishing"))
        recompute(writer, progress, everything=True)
        # The old rows go only once no restart can take the new ones.
        time.sleep(_FSYNC_SECONDS)
        if incarnation(database) == began:
            writer.update(partial(_advance, "publishing", "cleaning"), fence=False)
    if writer.stored.upgrade == "cleaning":
        for removed in old.remove():
            progress(removed)
        database.ask("DEL", _cursor_key(database))
        writer.update(partial(_advance, "cleaning", "replaying"), fence=False)


def _advance(phase: str, then: str, stored: StoredSettings) -> StoredSettings:
    return replace(stored, upgrade=then) if stored.upgrade == phase else stored


def _cursor_key(database: Database) -> str:
    return f"{database.keys.prefix}:upgrade"


def _copy(writer: Writer, old: Format1, began: bytes, progress: Progress) -> None:
    """A cursor, and the writes before it, hold only as long as no primary has restarted."""
    database, key = writer.database, _cursor_key(writer.database)
    saved = database.ask("GET", key)
    during, start = msgspec.msgpack.decode(saved) if saved else (b"", (0, 0))
    for reviews, cursor in old.reviews(start if during == began else (0, 0)):
        if reviews:
            writer.run("settings", partial(_store, reviews))
        database.ask("SET", key, msgspec.msgpack.encode((began, cursor)))
        progress(len(reviews))
    ours = offset_field("workers", database.settings.topic, "")
    offsets = ((field.removeprefix(ours), at) for field, at in old.offsets().items())
    spans = [Span(int(partition), 0, at) for partition, at in offsets if partition.isdigit()]
    writer.write(Changes.of([], []), spans)


def _store(reviews: Sequence[OldReview], transaction: Transaction) -> None:
    states = blank(REVIEW, len(reviews))
    columns = dict(zip(OldReview._fields, zip(*reviews, strict=True), strict=True))
    # Format 1 took an e-mail address in a live event as it came, and set no limit on a time.
    columns["user_id"] = tuple(map(canonical_user, columns["user_id"]))
    now_ms = int(time.time() * 1000)
    columns["version"] = tuple(upgraded(version, now_ms) for version in columns["version"])
    keys = {}
    for kind in ("review", "user", "business"):
        keys[kind] = row_keys(kind, columns[f"{kind}_id"])
        ids = (id or "" for id in columns[f"{kind}_id"])
        transaction.ids.add(Named.of(dict(zip(keys[kind], ids, strict=True))))
    states["user"], states["business"] = keys["user"], keys["business"]
    for name in ("version", "generation", "stars", "residual", "helpfulness"):
        states[name] = columns[name]
    states["written"] = [event_time(r.version) * 1000 if r.business_id else 0 for r in reviews]
    pass_on(transaction, np.array(keys["review"], KEY), states)
