"""A connection and its key names, with reads that are bounded in size."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from redis.exceptions import RedisClusterException, RedisError, SlotNotCoveredError

from fairstars.settings import Settings
from fairstars.store.connection import connect, is_cluster, redis_errors
from fairstars.store.layout import Keys, Record

PAGE = 1000
_Item = TypeVar("_Item")


def pages(items: Iterable[_Item], size: int = PAGE) -> Iterator[list[_Item]]:
    iterator = iter(items)
    while page := list(itertools.islice(iterator, size)):
        yield page


def _pipelined(client: Any, commands: Iterable[Sequence[Any]]) -> list[Any]:
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    replies = pipeline.execute(raise_on_error=False)
    for reply in replies:
        # Raised by the pipeline, an error would quote the command, users' ids included.
        if isinstance(reply, Exception):
            raise reply
    return replies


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
            return _pipelined(self.redis, commands)

    def evaluate(self, calls: Sequence[tuple[str, Sequence[Any]]]) -> list[Any]:
        """Run each command on the primary of its key. Raises redis-py's own errors.

        No redirect is followed, as a slot that is moving has only some of a script's keys on each
        node. The caller waits instead. This also costs far less than the Cluster's own pipeline.
        """
        if not self.keys.sharded:
            return _pipelined(self.redis, (command for _, command in calls))
        cluster, by_node, replies = self.redis, defaultdict(list), dict[int, Any]()
        try:
            for index, (key, _) in enumerate(calls):
                by_node[cluster.get_node_from_key(key).name].append(index)
            for name, indexes in by_node.items():
                node = cluster.get_node(node_name=name)
                if node is None:
                    raise SlotNotCoveredError(f"{name} has left the Cluster")
                commands = (calls[index][1] for index in indexes)
                answers = _pipelined(cluster.get_redis_connection(node), commands)
                replies.update(zip(indexes, answers, strict=True))
        except (RedisError, RedisClusterException):
            cluster.nodes_manager.initialize()  # The slots may have new primaries.
            raise
        return [replies[index] for index in range(len(calls))]

    def ask(self, *command: Any) -> Any:
        with redis_errors(self.settings):
            return self.redis.execute_command(*command)

    def primaries(self) -> list[Any]:
        """A client for each server that holds data."""
        if not self.keys.sharded:
            return [self.redis]
        return [self.redis.get_redis_connection(node) for node in self.redis.get_primaries()]

    def ids(self, kind: Literal["business", "user"]) -> Iterator[str]:
        """The ids that have a public key. One may come twice."""
        start = f"{self.keys.prefix}:{kind}:{{"
        with redis_errors(self.settings):
            for key in self.redis.scan_iter(match=f"{start}*", count=PAGE):
                yield key.decode().removeprefix(start)[:-1]

    def scan(self, keys: Iterable[str]) -> Iterator[tuple[str, dict[bytes, bytes]]]:
        """Hashes in pieces, so that a large one does not block Redis."""
        for page in pages(keys, 256):
            firsts = self.send(("HSCAN", key, 0, "COUNT", PAGE) for key in page)
            for key, (cursor, fields) in zip(page, firsts, strict=True):
                yield key, fields
                while cursor:
                    cursor, fields = self.ask("HSCAN", key, cursor, "COUNT", PAGE)
                    yield key, fields

    def fields(self, kind: str) -> Iterator[tuple[bytes, bytes]]:
        """Everything in every shard's shared hash of one kind."""
        for _, fields in self.scan(self.keys.shared(kind, shard) for shard in self.keys.shards):
            yield from fields.items()

    def look_up(self, kind: str, ids: Iterable[str], key_of: Callable[[str], str]) -> list[Any]:
        """Fields of the shared hashes of one kind. `key_of` gives a name in an id's shard."""
        ids, by_shard = list(ids), defaultdict(list)
        for id in ids:
            by_shard[self.keys.shard_of(key_of(id))].append(id)
        asked = [(shard, page) for shard, theirs in by_shard.items() for page in pages(theirs)]
        replies = self.send(("HMGET", self.keys.shared(kind, s), *page) for s, page in asked)
        found: dict[str, Any] = {}
        for (_, page), values in zip(asked, replies, strict=True):
            found.update(zip(page, values, strict=True))
        return [found[id] for id in ids]

    def records(self, review_ids: Iterable[str]) -> list[Record | None]:
        """The standing version of each review."""
        found = self.look_up("r", review_ids, self.keys.review)
        return [packed and Record.read(packed) for packed in found]

    def live_records(self) -> Iterator[tuple[str, Record]]:
        """Every review that is not deleted."""
        for id, packed in self.fields("r"):
            if (record := Record.read(packed)).business_id:
                yield id.decode(), record

    def now(self) -> float:
        """Epoch seconds by Redis's clock, which is the one that marks users dirty."""
        with redis_errors(self.settings):
            clocks = [node.time() for node in self.primaries()]
        return max(seconds + micros / 1e6 for seconds, micros in clocks)
