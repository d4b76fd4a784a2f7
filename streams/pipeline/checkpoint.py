"""How far a replay has both stored and published, kept in Redis."""

from collections.abc import Iterable

import msgspec

from fairstars.store.writing.writer import Writer


class _Saved(msgspec.Struct):
    topic_id: str
    offset: int


class Checkpoint:
    """Each partition has a key of its own, so processes may share them out.

    Every method may raise Unavailable.
    """

    def __init__(self, workers: Writer, generation: int) -> None:
        self._database, name = workers.database, f"replay-{generation}"
        self.writer = Writer(self._database, workers.settings, reader=name)
        settings = self._database.settings
        self._key = f"{settings.redis_prefix}:checkpoint:{name}:{settings.topic}"

    def load(self, topic_id: str, partitions: Iterable[int]) -> dict[int, int]:
        """Where to go on from: the store runs ahead of what is published, and may lose writes."""
        partitions = list(partitions)
        texts = self._database.send(("GET", f"{self._key}:{p}") for p in partitions)
        saved = {
            p: msgspec.json.decode(text, type=_Saved) if text else _Saved(topic_id, 0)
            for p, text in zip(partitions, texts, strict=True)
        }
        self.forget(p for p in partitions if saved[p].topic_id != topic_id)
        stored = self.writer.offsets.stored(partitions)
        return {p: min(at, saved[p].offset) for p, at in stored.items()}

    def save(self, topic_id: str, acknowledged: dict[int, int]) -> None:
        self._database.send(
            ("SET", f"{self._key}:{p}", msgspec.json.encode(_Saved(topic_id, at)))
            for p, at in acknowledged.items()
        )

    def forget(self, partitions: Iterable[int]) -> None:
        self.writer.offsets.forget(partitions := list(partitions))
        self._database.send(("UNLINK", f"{self._key}:{p}") for p in partitions)
