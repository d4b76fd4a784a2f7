"""Connections that are held for the whole of a write, and the Lua scripts."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any, NamedTuple, Self

from hiredis import pack_command
from redis.crc import key_slot
from redis.exceptions import NoScriptError, RedisClusterException, RedisError

from fairstars.store.connection import redis_errors
from fairstars.store.database import Database

Command = tuple[Any, ...]
Call = tuple[Any, Command]  # a primary's client, and what to send it

_SOURCES = {
    file.name.removesuffix(".lua"): file.read_bytes()
    for file in (files(__package__) / "lua").iterdir()
}
_DIGESTS = {
    name: hashlib.sha1(source, usedforsecurity=False).hexdigest()
    for name, source in _SOURCES.items()
}


class Packed(NamedTuple):
    """Arguments that are in the wire format already. A command may end with some of these."""

    arguments: int
    data: bytes | memoryview

    @classmethod
    def of(cls, *arguments: Any) -> Self:
        data = pack_command(arguments)
        return cls(len(arguments), data[data.index(b"\n") + 1 :])


def _on_the_wire(commands: Iterable[Command]) -> bytes:
    parts: list[bytes | memoryview] = []
    for command in commands:
        plain = len(command)
        while type(command[plain - 1]) is Packed:
            plain -= 1
        if plain == len(command):
            parts.append(pack_command(command))
        else:
            head, count, at = pack_command(command[:plain]), plain, len(parts)
            parts += b"", head[head.index(b"\n") + 1 :]
            for arguments, data in command[plain:]:
                count += arguments
                parts.append(data)
            parts[at] = b"*%d\r\n" % count
    return b"".join(parts)


def script(name: str, keys: Sequence[Any], *arguments: Any) -> Command:
    """A call of lua/NAME.lua."""
    return "EVALSHA", _DIGESTS[name], len(keys), *keys, *arguments


class Session:
    """One connection to each primary, never made anew.

    If a session ends without an error, no primary has restarted or changed since its first
    command, and so none has lost a write of the session's. No redirect is followed, as a slot
    that is moving has only some of a script's keys on each node: the caller waits instead.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.keys = database.keys
        self.primaries = database.bucket_primaries()
        self._connections: dict[int, tuple[Any, Any]] = {}

    def primary_of(self, key: str) -> Any:
        return self.database.primary_of(key_slot(key.encode()))

    def by_slot(self, keys: Sequence[bytes]) -> Iterable[tuple[Any, Sequence[int]]]:
        """The positions of keys that one script may be given together, with their primary."""
        if not self.database.is_cluster:
            return [(self.database.redis, range(len(keys)))]
        slots = defaultdict(list)
        for position, slot in enumerate(map(key_slot, keys)):
            slots[slot].append(position)
        cluster, found = self.database.redis, []
        primaries: dict[str, Any] = {}
        for slot, positions in slots.items():
            node = cluster.nodes_manager.get_node_from_slot(slot)
            if node.name not in primaries:
                primaries[node.name] = cluster.get_redis_connection(node)
            found.append((primaries[node.name], positions))
        return found

    def ask(self, key: str, command: Command) -> Any:
        return self.send([(self.primary_of(key), command)])[0]

    def send(self, calls: Sequence[Call]) -> list[Any]:
        """Every primary works at once, each on its commands in order. Replies come unparsed."""
        positions = defaultdict(list)
        for position, (primary, _) in enumerate(calls):
            positions[id(primary)].append(position)
        sent = [(self._connection(calls[theirs[0]][0]), theirs) for theirs in positions.values()]
        for connection, theirs in sent:
            connection.send_packed_command([_on_the_wire([calls[i][1] for i in theirs])])
        replies: list[Any] = [None] * len(calls)
        unknown = []
        for connection, theirs in sent:
            for position in theirs:
                try:
                    replies[position] = connection.read_response()
                except NoScriptError:
                    unknown.append(position)
        if unknown:
            lacking = {id(calls[i][0]): calls[i][0] for i in unknown}.values()
            self.send([(p, ("SCRIPT", "LOAD", lua)) for p in lacking for lua in _SOURCES.values()])
            for position, reply in zip(
                unknown, self.send([calls[i] for i in unknown]), strict=True
            ):
                replies[position] = reply
        return replies

    def _connection(self, primary: Any) -> Any:
        if id(primary) not in self._connections:
            self._connections[id(primary)] = primary, primary.connection_pool.get_connection()
        return self._connections[id(primary)][1]

    def close(self, *, failed: bool) -> None:
        for primary, connection in self._connections.values():
            if failed:  # Replies may be left unread.
                connection.disconnect()
            primary.connection_pool.release(connection)


@contextmanager
def open_session(database: Database) -> Iterator[Session]:
    """Within the block, Redis's errors become Unavailable or FairstarsError."""
    with redis_errors(database.settings):
        session, failed = Session(database), False
        try:
            yield session
        except (RedisError, RedisClusterException):
            failed = True
            if database.is_cluster:  # The slots may have new primaries.
                with suppress(RedisError, RedisClusterException):
                    database.redis.nodes_manager.initialize()
            raise
        except (KeyboardInterrupt, SystemExit):
            failed = True
            raise
        finally:
            session.close(failed=failed)


def swap(database: Database, key: str, old: bytes, new: bytes) -> bool:
    """Replace a string, unless another process has done so first."""
    with open_session(database) as session:
        return bool(session.ask(key, script("swap", [key], old, new)))
