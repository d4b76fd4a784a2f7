"""Commands for several buckets, each bucket's to be run whole or not at all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fairstars.store.session import Command, Packed, script
from fairstars.store.writing.arguments import Columns
from fairstars.store.writing.transaction import Fenced, Transaction

# Lua unpacks at most 8,000 values at once. An even number keeps pairs together.
_MOST_ARGUMENTS = 4000
_NONE = Packed(0, b"")
_heading = lru_cache(4096)(Packed.of)


def spans(buckets: np.ndarray) -> list[tuple[int, int, int]]:
    """Each bucket of a sorted array, with where it starts and ends."""
    if len(buckets) == 0:
        return []
    starts = [0, *((buckets[1:] != buckets[:-1]).nonzero()[0] + 1).tolist()]
    return list(zip(buckets[starts].tolist(), starts, [*starts[1:], len(buckets)], strict=True))


class Commit:
    """Gathers the arguments of lua/commit.lua."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._keys: dict[int, list[str]] = defaultdict(list)
        self._commands: dict[int, list[Packed]] = defaultdict(list)

    def add(self, bucket: int, command: str, key: str, arguments: Sequence[Any] = ()) -> None:
        for at in range(0, len(arguments) or 1, _MOST_ARGUMENTS):
            page = arguments[at : at + _MOST_ARGUMENTS]
            self._keys[bucket].append(key)
            self._commands[bucket].append(Packed.of(command, len(page), *page))

    def add_each(
        self, buckets: np.ndarray, command: str, key_of: Callable[[int], str], *columns: Any
    ) -> None:
        """One command for each bucket, with one value of each column for each of `buckets`.

        `command` may end with options, as in "ZADD NX".
        """
        (name, *options), arguments = command.split(), Columns(*columns)
        for bucket, start, end in spans(buckets):
            rows = arguments.rows(start, end)
            self._keys[bucket].append(key_of(bucket))
            self._commands[bucket] += _heading(name, len(options) + rows.arguments, *options), rows

    def has(self, bucket: int) -> bool:
        return bucket in self._keys

    def call(
        self,
        bucket: int,
        table: str,
        rows: Packed,
        stamps: bytes,
        new_items: Packed = _NONE,
        revisions: bytes = b"",
    ) -> tuple[Any, Command]:
        """The bucket's commands, on condition that `rows` still have `stamps`."""
        session = self._transaction.session
        fixed = session.keys.summary(bucket), table, session.keys.private("removed", bucket)
        return session.primaries[bucket], script(
            "commit",
            (*fixed, *self._keys[bucket]),
            *(self._transaction.fences[bucket], stamps, revisions, rows.arguments, rows, new_items),
            *self._commands[bucket],
        )

    def send(self, calls: Sequence[tuple[Any, Command]]) -> list[Any]:
        """Raises Fenced."""
        replies = self._transaction.session.send(calls)
        if b"fenced" in replies:
            raise Fenced
        return replies
