"""How far the store has come: the offsets that it holds, and the users not yet swept."""

from collections.abc import Iterable, Sequence

from fairstars.store.database import Database


def offset_field(reader: str, topic: str, partition: int) -> str:
    return f"offset:{reader}:{topic}:{partition}"


def stored_offsets(
    database: Database, partitions: Iterable[int], reader: str = "workers"
) -> dict[int, int]:
    """How far each partition is stored, on every primary."""
    keys, partitions = database.keys, list(partitions)
    fields = [offset_field(reader, database.settings.topic, p) for p in partitions]
    found = database.send(
        ("HMGET", keys.summary(shard), *fields) for shard in keys.probes if fields
    )
    return {p: min(int(probe[i] or 0) for probe in found) for i, p in enumerate(partitions)}


def dirty_shards(database: Database, shards: Sequence[str]) -> dict[str, float]:
    """Those of `shards` that hold dirty users, each with when its oldest was marked (epoch s)."""
    found = database.send(("ZRANGE", database.keys.dirty(s), 0, 0, "WITHSCORES") for s in shards)
    return {s: float(first[1]) / 1000 for s, first in zip(shards, found, strict=True) if first}
