"""Refill the leaderboards of lua/summary.lua."""

from collections.abc import Sequence

from fairstars.store.database import pages
from fairstars.store.shelf import Shelf
from fairstars.store.writer import Writer


def refill_boards(writer: Writer, shards: Sequence[str]) -> None:
    """Lower the floors of some shards' boards, and offer every user and business again."""
    database, keys = writer.database, writer.keys
    floors = [f"floor:{board}" for board in ("top", "moved", "harsh", "generous")]
    database.send(("HDEL", keys.summary(shard), *floors) for shard in shards)
    for shelf, step in (
        (Shelf.of_users(database), "offer_user"),
        (Shelf.of_businesses(database), "offer_business"),
    ):
        for page in pages(shelf.owners()):
            writer.script.deliver({step: [(id,) for id in page]})
    database.send(("HDEL", keys.summary(shard), "refill") for shard in shards)
