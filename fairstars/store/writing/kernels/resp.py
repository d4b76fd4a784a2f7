"""Write commands in Redis's wire format."""

from typing import Annotated, NamedTuple

import numpy as np

from fairstars.store.writing.kernels.compiling import Bytes, Numbers, of, slicing_step, step
from fairstars.store.writing.kernels.memory import Strings, copy, string

# A command's bytes reach from its `start` to the next one's.
COMMAND = np.dtype(
    [(name, np.int64) for name in ("bucket", "start", "arguments", "verb", "key", "row", "key_end")]
)


class Full(Exception):
    """Run the kernel again, on a larger wire."""


class Wire(NamedTuple):
    data: Bytes
    commands: Annotated[np.ndarray, of(COMMAND)]
    used: Numbers  # how many commands, and how many bytes
    words: Strings


@step
def begin(wire: Wire, bucket: int) -> None:
    if wire.used[0] == len(wire.commands):
        raise Full
    command = wire.commands[wire.used[0]]
    command.bucket, command.start, command.arguments = bucket, wire.used[1], 0
    wire.used[0] += 1


@step
def begin_call(wire: Wire, bucket: int, arguments: int, verb: int) -> None:
    """A command that goes to Redis as it is. `arguments` counts those after the verb."""
    begin(wire, bucket)
    _heading(wire, ord("*"), arguments + 1)
    add_word(wire, verb)


@slicing_step
def room(wire: Wire, size: int) -> Bytes:
    start = wire.used[1]
    if start + size > len(wire.data):
        raise Full
    wire.used[1] = start + size
    return wire.data[start : start + size]


@slicing_step
def argument(wire: Wire, size: int) -> Bytes:
    """Add an argument of so many bytes, for the caller to fill."""
    _heading(wire, ord("$"), size)
    wire.commands[wire.used[0] - 1].arguments += 1
    return _line(room(wire, size + 2))


@step
def add(wire: Wire, raw: Bytes) -> None:
    copy(argument(wire, len(raw)), raw)


@step
def add_word(wire: Wire, word: int) -> None:
    add(wire, string(wire.words, word))


@step
def add_number(wire: Wire, number: int, decimals: int) -> None:
    spell(argument(wire, spelt_size(number, decimals)), number, decimals)


@step
def spelt_size(number: int, decimals: int) -> int:
    digits, rest = 1, abs(number)
    while rest >= 10:
        digits, rest = digits + 1, rest // 10
    return max(digits, decimals + 1) + (decimals > 0) + (number < 0)


@step
def spell(out: Bytes, number: int, decimals: int) -> None:
    """Fill `out`, which has `spelt_size` bytes. The last `decimals` digits follow a point."""
    rest, point = np.uint64(abs(number)), len(out) - 1 - decimals if decimals else -1
    for at in range(len(out) - 1, -1, -1):
        if at == point:
            out[at] = ord(".")
        else:
            out[at], rest = np.uint64(ord("0")) + rest % np.uint64(10), rest // np.uint64(10)
    if number < 0:
        out[0] = ord("-")


@step
def _heading(wire: Wire, mark: int, number: int) -> None:
    line = _line(room(wire, spelt_size(number, 0) + 3))
    line[0] = mark
    spell(line[1:], number, 0)


@slicing_step
def _line(out: Bytes) -> Bytes:
    out[-2], out[-1] = ord("\r"), ord("\n")
    return out[:-2]
