"""Commands for several buckets, each bucket's to be run whole or not at all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fairstars.store.session import Command, script
from fairstars.store.writing.transaction import Fenced, Transaction

# Lua unpacks at most 8,000 values at once. An even number keeps pairs together.
_MOST_ARGUMENTS = 4000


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
        self._commands: dict[int, list[Any]] = defaultdict(list)

    def add(self, bucket: int, command: str, key: str, arguments: Sequence[Any] = ()) -> None:
        """`command` may end with options, as in "ZADD NX"."""
        name, *options = command.split()
        for at in range(0, len(arguments) or 1, _MOST_ARGUMENTS):
            page = arguments[at : at + _MOST_ARGUMENTS]
            self._keys[bucket].append(key)
            self._commands[bucket] += (name, len(options) + len(page), *options, *page)

    def add_each(
        self, buckets: np.ndarray, command: str, key_of: Callable[[int], str], *columns: Any
    ) -> None:
        """One command for each bucket, with one value of each column for each of `buckets`."""
        flat, width = list(chain.from_iterable(zip(*columns, strict=True))), len(columns)
        for bucket, start, end in spans(buckets):
            self.add(bucket, command, key_of(bucket), flat[start * width : end * width])

    def has(self, bucket: int) -> bool:
        return bucket in self._keys

    def call(
        self,
        bucket: int,
        table: str,
        rows: Sequence[bytes],
        stamps: Sequence[bytes],
        new_items: Sequence[bytes] = (),
        revisions: bytes = b"",
    ) -> tuple[Any, Command]:
        """The bucket's commands, on condition that `rows` still have `stamps`."""
        session = self._transaction.session
        fixed = session.keys.summary(bucket), table, session.keys.private("removed", bucket)
        return session.primaries[bucket], script(
            "commit",
            (*fixed, *self._keys[bucket]),
            *(self._transaction.fences[bucket], b"".join(stamps), revisions, len(rows)),
            *rows,
            *new_items,
            *self._commands[bucket],
        )

    def send(self, calls: Sequence[tuple[Any, Command]]) -> list[Any]:
        """Raises Fenced."""
        replies = self._transaction.session.send(calls)
        if b"fenced" in replies:
            raise Fenced
        return replies
