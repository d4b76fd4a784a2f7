"""Begin the commands that lua/commit.lua is to run. Each has its key as its first argument."""

from typing import Any

from fairstars.store.writing.kernels.compiling import step
from fairstars.store.writing.kernels.memory import bytes_of, copy, string
from fairstars.store.writing.kernels.resp import Wire, add_word, argument, begin

# Lua unpacks at most 8,000 values at once.
_MOST_ARGUMENTS = 4000


@step
def keyed(wire: Wire, bucket: int, verb: int, key: int, row: int) -> None:
    """The caller adds the key, and then calls `end_key`."""
    begin(wire, bucket)
    command = wire.commands[wire.used[0] - 1]
    command.verb, command.key, command.row = verb, key, row


@step
def end_key(wire: Wire) -> None:
    wire.commands[wire.used[0] - 1].key_end = wire.used[1]


@step
def _is_open(wire: Wire, verb: int, key: int, row: int) -> bool:
    if wire.used[0] == 0:
        return False
    last = wire.commands[wire.used[0] - 1]
    return (
        last.verb == verb
        and last.key == key
        and last.row == row
        and last.arguments < _MOST_ARGUMENTS
    )


@step
def alone(wire: Wire, bucket: int, verb: int, keys: int) -> None:
    """A command on a bucket's key."""
    keyed(wire, bucket, verb, keys + bucket, -1)
    add_word(wire, keys + bucket)
    end_key(wire)


@step
def in_bucket(wire: Wire, bucket: int, verb: int, keys: int) -> bool:
    """The same, but go on with the last command if it is this one. Returns whether it is new."""
    is_new = not _is_open(wire, verb, keys + bucket, -1)
    if is_new:
        alone(wire, bucket, verb, keys)
    return is_new


@step
def of_row(wire: Wire, heads: Any, row: int, verb: int, keys: int) -> None:
    """Likewise, on a large row's own key."""
    if not _is_open(wire, verb, keys, row):
        keyed(wire, heads[row].bucket, verb, keys, row)
        add_key_of(wire, heads[row], keys)
        end_key(wire)


@step
def add_key_of(wire: Wire, head: Any, keys: int) -> None:
    """What `Keys.of_row` gives."""
    start, key = string(wire.words, keys + head.bucket), bytes_of(head, "key")
    out = argument(wire, len(start) + 2 * len(key))
    copy(out, start)
    for at in range(2 * len(key)):
        digit = key[at // 2] >> 4 * (1 - at % 2) & 15
        out[len(start) + at] = digit + (ord("0") if digit < 10 else ord("a") - 10)
