"""How far a replay has both stored and published, kept in Redis."""

from collections.abc import Iterable

import msgspec

from fairstars.store.writing.writer import Writer


class _Saved(msgspec.Struct):
    format: int
    topic_id: str
    offsets: dict[int, int]


class Checkpoint:
    """`writer` stores under the reader name `name`. Every method may raise Unavailable."""

    def __init__(self, writer: Writer, name: str) -> None:
        self.writer = writer
        self._database = writer.database
        settings = writer.database.settings
        self._key = f"{settings.redis_prefix}:checkpoint:{name}:{settings.topic}"

    def load(self, topic_id: str, partitions: Iterable[int]) -> dict[int, int]:
        """Where to go on from: the store runs ahead of what is published, and may lose writes."""
        text, partitions = self._database.ask("GET", self._key), list(partitions)
        saved = msgspec.json.decode(text, type=_Saved) if text else _Saved(1, topic_id, {})
        if saved.topic_id != topic_id:
            self.forget(partitions)
        stored = self.writer.offsets.stored(partitions)
        return {p: min(at, saved.offsets.get(p, 0)) for p, at in stored.items()}

    def save(self, topic_id: str, acknowledged: dict[int, int]) -> None:
        self._database.ask("SET", self._key, msgspec.json.encode(_Saved(1, topic_id, acknowledged)))

    def forget(self, partitions: Iterable[int]) -> None:
        self.writer.offsets.forget(partitions)
        self._database.ask("DEL", self._key)
