"""Connections that are held for the whole of a write, and the Lua scripts."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any

from hiredis import pack_command
from redis.crc import key_slot
from redis.exceptions import NoScriptError, RedisClusterException, RedisError

from fairstars.store.connection import redis_errors
from fairstars.store.database import Database

Command = tuple[Any, ...]
# A primary's client, and what to send it: a command, or one in the wire format.
Call = tuple[Any, Command | memoryview]

_SOURCES = {
    file.name.removesuffix(".lua"): file.read_bytes()
    for file in (files(__package__) / "lua").iterdir()
}
DIGESTS = {
    name: hashlib.sha1(source, usedforsecurity=False).hexdigest()
    for name, source in _SOURCES.items()
}


def script(name: str, keys: Sequence[Any], *arguments: Any) -> Command:
    """A call of lua/NAME.lua."""
    return "EVALSHA", DIGESTS[name], len(keys), *keys, *arguments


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

    def ask(self, key: str, command: Command) -> Any:
        return self.send([(self.primary_of(key), command)])[0]

    def send(self, calls: Sequence[Call]) -> list[Any]:
        """Every primary works at once, each on its commands in order. Replies come unparsed."""
        positions = defaultdict(list)
        for position, (primary, _) in enumerate(calls):
            positions[id(primary)].append(position)
        sent = [(self._connection(calls[theirs[0]][0]), theirs) for theirs in positions.values()]
        for connection, theirs in sent:
            commands = (calls[position][1] for position in theirs)
            packed: list[Any] = [
                pack_command(each) if type(each) is tuple else each for each in commands
            ]
            connection.send_packed_command([b"".join(packed)])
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
