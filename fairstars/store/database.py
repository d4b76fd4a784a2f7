"""A connection and its key names, with reads that are bounded in size."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from fairstars.settings import Settings
from fairstars.store.connection import connect, is_cluster, redis_errors
from fairstars.store.layout import BUCKETS, Keys, Record, bucket_of

PAGE = 1000
_Item = TypeVar("_Item")


def pages(items: Iterable[_Item], size: int = PAGE) -> Iterator[list[_Item]]:
    iterator = iter(items)
    while page := list(itertools.islice(iterator, size)):
        yield page


class Database:
    """Safe to share between threads. Every method may raise Unavailable."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings.redis_prefix, is_cluster(settings))

    @functools.cached_property
    def redis(self) -> Any:
        """Made on first use, as a client that only publishes needs no Redis."""
        return connect(self.settings)

    def close(self) -> None:
        if "redis" in vars(self):
            self.redis.close()

    def send(self, commands: Iterable[Sequence[Any]]) -> list[Any]:
        """Run commands in one round trip, and return their replies."""
        with redis_errors(self.settings):
            return self.pipelined(commands)

    def pipelined(self, commands: Iterable[Sequence[Any]]) -> list[Any]:
        """As `send`, but with redis-py's own errors."""
        pipeline = self.redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        replies = pipeline.execute(raise_on_error=False)
        for reply in replies:
            # Raised by the pipeline, an error would quote the command, users' ids included.
            if isinstance(reply, Exception):
                raise reply
        return replies

    def ask(self, *command: Any) -> Any:
        with redis_errors(self.settings):
            return self.redis.execute_command(*command)

    def primaries(self) -> list[Any]:
        """A client for each server that holds data."""
        if not self.keys.sharded:
            return [self.redis]
        return [self.redis.get_redis_connection(node) for node in self.redis.get_primaries()]

    def ids(self, *kinds: str) -> Iterator[str]:
        """Ids behind keys of the given kinds: business, user, e or u. An id may come twice."""
        with redis_errors(self.settings):
            for kind in kinds:
                start = f"{self.keys.prefix}:{kind}:{{"
                for key in self.redis.scan_iter(match=f"{start}*", count=PAGE):
                    name = key.decode().removeprefix(start)
                    yield name.partition("}")[2] if len(kind) == 1 else name[:-1]

    def hashes(self, keys: Sequence[str]) -> Iterator[dict[bytes, bytes]]:
        """Each key's whole hash, read in pieces so that a large one does not block Redis."""
        firsts = self.send(("HSCAN", key, 0, "COUNT", PAGE) for key in keys)
        for key, (cursor, fields) in zip(keys, firsts, strict=True):
            while cursor:
                cursor, more = self.ask("HSCAN", key, cursor, "COUNT", PAGE)
                fields |= more
            yield fields

    def records(self, review_ids: Iterable[str]) -> list[Record | None]:
        """The standing version of each review."""
        found = self.send(("HGET", self.keys.records(bucket_of(id)), id) for id in review_ids)
        return [packed and Record.read(packed) for packed in found]

    def live_records(self) -> Iterator[tuple[str, Record]]:
        """Every review that is not deleted."""
        for page in pages(map(self.keys.records, range(BUCKETS)), 64):
            for fields in self.hashes(page):
                for id, packed in fields.items():
                    if (record := Record.read(packed)).business_id:
                        yield id.decode(), record

    def now(self) -> float:
        """Epoch seconds by Redis's clock, which is the one that marks users dirty."""
        with redis_errors(self.settings):
            clocks = [node.time() for node in self.primaries()]
        return max(seconds + micros / 1e6 for seconds, micros in clocks)
