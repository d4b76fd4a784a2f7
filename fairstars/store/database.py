"""A connection and its key names, with reads that are bounded in size."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from hiredis import pack_command
from redis.crc import key_slot

from fairstars.settings import Settings
from fairstars.store.connection import connect, is_cluster, redis_errors
from fairstars.store.keys import BUCKETS, SLOTS_A_BUCKET, Keys, Kind, OwnerKind, bucket_of
from fairstars.store.layout import ABSENT, Row, decode_row

PAGE = 1000
_Item = TypeVar("_Item")


def pages(items: Iterable[_Item], size: int = PAGE) -> Iterator[list[_Item]]:
    iterator = iter(items)
    while page := list(itertools.islice(iterator, size)):
        yield page


def first_buckets(bucket_primaries: list[Any]) -> list[int]:
    """Each primary's first bucket, whose offsets stand for all that the primary holds."""
    return list({id(bucket_primaries[bucket]): bucket for bucket in BUCKETS[::-1]}.values())


class Database:
    """Safe to share between threads. Every method may raise Unavailable."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings.redis_prefix)
        self.is_cluster = is_cluster(settings)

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
            if not self.is_cluster:
                return self._send_plainly(list(commands))
            pipeline = self.redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            replies = pipeline.execute(raise_on_error=False)
            for reply in replies:
                # Raised by the pipeline, an error would quote the command, users' ids included.
                if isinstance(reply, Exception):
                    raise reply
            return replies

    def _send_plainly(self, commands: list[Sequence[Any]]) -> list[Any]:
        """One server has no redirects to follow, and a pipeline takes twice as long."""
        if not commands:
            return []
        client, packed = self.redis, b"".join([pack_command(tuple(each)) for each in commands])
        connection = client.connection_pool.get_connection()
        try:
            connection.send_packed_command([packed])
            return [client.parse_response(connection, each[0]) for each in commands]
        except BaseException:  # Replies may be left unread.
            connection.disconnect()
            raise
        finally:
            client.connection_pool.release(connection)

    def ask(self, *command: Any) -> Any:
        with redis_errors(self.settings):
            return self.redis.execute_command(*command)

    def primary_of(self, slot: int) -> Any:
        """A client of the server that holds a slot. Raises redis-py's own errors."""
        if not self.is_cluster:
            return self.redis
        return self.redis.get_redis_connection(self.redis.nodes_manager.get_node_from_slot(slot))

    def primaries_of(self, keys: Iterable[bytes]) -> list[Any]:
        """The same for many keys of a Cluster."""
        nodes = list(map(self.redis.nodes_manager.get_node_from_slot, map(key_slot, keys)))
        distinct = {id(node): node for node in nodes}
        clients = {at: self.redis.get_redis_connection(node) for at, node in distinct.items()}
        return [clients[id(node)] for node in nodes]

    def primaries(self) -> list[Any]:
        """A client for each server that holds data."""
        if not self.is_cluster:
            return [self.redis]
        return [self.redis.get_redis_connection(node) for node in self.redis.get_primaries()]

    def bucket_primaries(self) -> list[Any]:
        if not self.is_cluster:
            return [self.redis] * len(BUCKETS)
        with redis_errors(self.settings):
            return [self.primary_of(bucket * SLOTS_A_BUCKET) for bucket in BUCKETS]

    def now(self) -> int:
        """Epoch microseconds by Redis's clock, from which stamps and marks are drawn."""
        with redis_errors(self.settings):
            clocks = [node.time() for node in self.primaries()]
        return max(seconds * 1_000_000 + micros for seconds, micros in clocks)

    def ids(self, kind: OwnerKind) -> Iterator[str]:
        """The ids that have a public key. One may come twice."""
        start, _ = self.keys.public_around(kind)
        with redis_errors(self.settings):
            for key in self.redis.scan_iter(match=f"{start}*", count=PAGE):
                yield key.decode().removeprefix(start)[:-1]

    def scan(self, keys: Iterable[str], command: str = "HSCAN") -> Iterator[tuple[str, dict]]:
        """Hashes or sorted sets in pieces, so that Redis is not held up. A field may come twice."""
        for page in pages(keys, 16):
            firsts = self.send((command, key, 0, "COUNT", PAGE) for key in page)
            for key, (cursor, fields) in zip(page, firsts, strict=True):
                yield key, dict(fields)
                while cursor:
                    cursor, fields = self.ask(command, key, cursor, "COUNT", PAGE)
                    yield key, dict(fields)

    def all_keys(self, kind: Kind, buckets: Iterable[int] = BUCKETS) -> Iterator[bytes]:
        """The key of every row of a table. One may come twice."""
        for _, fields in self.scan(self.keys.table(kind, bucket) for bucket in buckets):
            yield from fields

    def all_rows(self, kind: Kind, buckets: Iterable[int] = BUCKETS) -> Iterator[tuple[bytes, Row]]:
        """Every row of a table, with its key. One may come twice."""
        for _, fields in self.scan(self.keys.table(kind, bucket) for bucket in buckets):
            yield from zip(fields, map(decode_row, fields.values()), strict=True)

    def rows(self, kind: Kind, keys: Iterable[bytes]) -> list[Row]:
        """The row of each key, or ABSENT."""
        keys, by_bucket = list(keys), defaultdict(list)
        for key in keys:
            by_bucket[bucket_of(key)].append(key)
        asked = [(bucket, page) for bucket, theirs in by_bucket.items() for page in pages(theirs)]
        replies = self.send(("HMGET", self.keys.table(kind, b), *page) for b, page in asked)
        found: dict[bytes, bytes | None] = {}
        for (_, page), values in zip(asked, replies, strict=True):
            found.update(zip(page, values, strict=True))
        return [decode_row(value) if (value := found[key]) else ABSENT for key in keys]

    def overflow(self, key: bytes) -> dict[bytes, bytes]:
        """A large user's items by business, or a large business's by review."""
        pieces = self.scan([self.keys.of_row("overflow", key)])
        return {group: items for _, fields in pieces for group, items in fields.items()}

    def items(self, key: bytes, row: Row) -> bytes:
        """All of a user's or business's items, packed."""
        return b"".join(self.overflow(key).values()) if row.items is None else row.items
