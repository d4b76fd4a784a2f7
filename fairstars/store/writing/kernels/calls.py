"""Call lua/commit.lua and lua/release.lua, once for each bucket."""

from typing import Any

from fairstars.store.keys import KEY_BYTES
from fairstars.store.writing.kernels.compiling import (
    Bytes,
    Mask,
    Numbers,
    kernel,
    step,
)
from fairstars.store.writing.kernels.contributions import Contributions
from fairstars.store.writing.kernels.memory import bytes_of, copy
from fairstars.store.writing.kernels.resp import (
    Wire,
    add,
    add_number,
    add_word,
    argument,
    begin_call,
    room,
)
from fairstars.store.writing.kernels.rows import Rows, bucket_end, id_of
from fairstars.store.writing.kernels.words import (
    COMMIT,
    EVALSHA,
    FENCE,
    PENDING,
    RELEASE,
    REMOVED,
    SUMMARY,
    TABLE,
)

_GUARD_BYTES = KEY_BYTES + 8


@kernel
def frame_commits(
    wire: Wire,
    script: Wire,
    order: Numbers,
    rows: Rows,
    starts: Numbers,
    messages: Contributions,
    guarded: Mask,
) -> None:
    """`order` sorts the commands of `script` by bucket. `guarded` marks some of the messages."""
    first = row = 0
    while first < len(order):
        bucket, last, count = script.commands[order[first]].bucket, first, 0
        while last < len(order) and script.commands[order[last]].bucket == bucket:
            count, last = count + script.commands[order[last]].arguments + 2, last + 1
        while rows.heads[row].bucket != bucket:
            row += 1
        end = bucket_end(rows.heads, row)

        begin_call(wire, bucket, 10 + end - row + count, EVALSHA)
        add_word(wire, COMMIT)
        add_number(wire, 3 + last - first, 0)
        for keys in (SUMMARY, TABLE, REMOVED):
            add_word(wire, keys + bucket)
        for at in order[first:last]:
            _append(wire, script.data[script.commands[at].start : script.commands[at].key_end])
        add_word(wire, FENCE + bucket)
        _add_guards(wire, messages[starts[row] : starts[end]], guarded[starts[row] : starts[end]])
        _add_stamps(wire, rows.heads[row:end])
        for at in order[first:last]:
            command = script.commands[at]
            add_word(wire, command.verb)
            add_number(wire, command.arguments - 1, 0)
            stop = script.used[1] if at + 1 == script.used[0] else script.commands[at + 1].start
            _append(wire, script.data[command.key_end : stop])
        first = last


@step
def _append(wire: Wire, framed: Bytes) -> None:
    copy(room(wire, len(framed)), framed)


@step
def _add_guards(wire: Wire, messages: Any, guarded: Mask) -> None:
    count = least = 0
    for at in range(len(guarded)):
        if guarded[at]:
            least, count = (
                min(least, messages[at].revision) if count else messages[at].revision,
                count + 1,
            )
    add_number(wire, least, 0)
    out = argument(wire, count * _GUARD_BYTES)
    for at in range(len(guarded)):
        if guarded[at]:
            copy(out, bytes_of(messages[at], "review"))
            copy(out[KEY_BYTES:], bytes_of(messages[at], "revision"))
            out = out[_GUARD_BYTES:]


@step
def _add_stamps(wire: Wire, heads: Any) -> None:
    out = argument(wire, 8 * len(heads))
    for row in range(len(heads)):
        copy(out[8 * row :], bytes_of(heads[row], "stamp"))
    add_number(wire, len(heads), 0)
    for head in heads:
        add(wire, bytes_of(head, "key"))


@kernel
def frame_releases(wire: Wire, rows: Rows, chosen: Numbers, clear: Mask, now: int) -> None:
    """`chosen` has positions of rows, in order. `clear` has a value for every row."""
    first = 0
    while first < len(chosen):
        bucket, last = rows.heads[chosen[first]].bucket, first
        while last < len(chosen) and rows.heads[chosen[last]].bucket == bucket:
            last += 1
        begin_call(wire, bucket, 6 + 2 * (last - first), EVALSHA)
        add_word(wire, RELEASE)
        add_number(wire, 2, 0)
        add_word(wire, TABLE + bucket)
        add_word(wire, PENDING + bucket)
        add_number(wire, now, 0)
        out = argument(wire, 9 * (last - first))
        for row in chosen[first:last]:
            copy(out, bytes_of(rows.heads[row], "revision"))
            out[8], out = clear[row], out[9:]
        for row in chosen[first:last]:
            add(wire, bytes_of(rows.heads[row], "key"))
        for row in chosen[first:last]:
            add(wire, id_of(rows, row))
        first = last
