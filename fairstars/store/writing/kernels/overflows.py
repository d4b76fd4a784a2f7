"""Read and change what a large row keeps in keys of its own: its items, and their indexes."""

from typing import Any

from fairstars.store.writing.kernels.compiling import (
    Bytes,
    Mask,
    Numbers,
    kernel,
    slicing_step,
    step,
)
from fairstars.store.writing.kernels.contributions import Items
from fairstars.store.writing.kernels.memory import bytes_of, compare, copy
from fairstars.store.writing.kernels.resp import Wire, add, add_number, argument, begin_call
from fairstars.store.writing.kernels.rows import Rows
from fairstars.store.writing.kernels.script import add_key_of, of_row
from fairstars.store.writing.kernels.words import HDEL, HMGET, HSET, OVERFLOW, UNLINK, ZADD, ZREM


@slicing_step
def _group_of(item: Any, by_other: bool) -> Bytes:
    """An item's field in an overflow."""
    return bytes_of(item, "other") if by_other else bytes_of(item, "review")


@step
def _seek(items: Any, at: int, group: Bytes, by_other: bool) -> tuple[int, int]:
    """Where a group starts and ends, at or after `at`."""
    while at < len(items) and compare(_group_of(items[at], by_other), group) < 0:
        at += 1
    end = at
    while end < len(items) and compare(_group_of(items[end], by_other), group) == 0:
        end += 1
    return at, end


@step
def _begins_group(items: Any, at: int, by_other: bool) -> bool:
    return (
        at == 0 or compare(_group_of(items[at - 1], by_other), _group_of(items[at], by_other)) != 0
    )


@kernel
def frame_overflow_reads(
    wire: Wire, rows: Rows, chosen: Numbers, messages: Items, by_other: bool
) -> None:
    """For each of the chosen rows, ask for the groups that its messages are in."""
    for row in chosen:
        theirs, groups = messages.items[messages.bounds[row] : messages.bounds[row + 1]], 0
        for at in range(len(theirs)):
            groups += _begins_group(theirs, at, by_other)
        begin_call(wire, rows.heads[row].bucket, 1 + groups, HMGET)
        add_key_of(wire, rows.heads[row], OVERFLOW)
        for at in range(len(theirs)):
            if _begins_group(theirs, at, by_other):
                add(wire, _group_of(theirs[at], by_other))


@kernel
def replace_overflows(
    wire: Wire,
    rows: Rows,
    chosen: Numbers,
    old: Items,
    new: Items,
    by_other: bool,
    size: int,
    changed: Mask,
) -> None:
    """Turn the chosen rows' old items into the new, of `size` bytes each. Sets `changed`."""
    for row in chosen:
        before = old.items[old.bounds[row] : old.bounds[row + 1]]
        after = new.items[new.bounds[row] : new.bounds[row + 1]]
        if not rows.heads[row].spilled:  # Half a commit may have left something there.
            of_row(wire, rows.heads, row, UNLINK, OVERFLOW)
            before = before[:0]
        held = end = 0
        while end < len(after):
            group = _group_of(after[end], by_other)
            (start, end), (first, held) = (
                _seek(after, end, group, by_other),
                _seek(before, held, group, by_other),
            )
            if not _same(before[first:held], after[start:end], size):
                of_row(wire, rows.heads, row, HSET, OVERFLOW)
                add(wire, group)
                out, changed[row] = argument(wire, size * (end - start)), True
                for at in range(end - start):
                    copy(out[size * at : size * (at + 1)], bytes_of(after[start + at], ""))
        end = 0
        for at in range(len(before)):
            if _begins_group(before, at, by_other):
                start, end = _seek(after, end, _group_of(before[at], by_other), by_other)
                if start == end:
                    of_row(wire, rows.heads, row, HDEL, OVERFLOW)
                    add(wire, _group_of(before[at], by_other))
                    changed[row] = True


@step
def _same(one: Any, other: Any, size: int) -> bool:
    if len(one) != len(other):
        return False
    for at in range(len(one)):
        if compare(bytes_of(one[at], "")[:size], bytes_of(other[at], "")):
            return False
    return True


@kernel
def replace_indexes(
    wire: Wire,
    rows: Rows,
    chosen: Numbers,
    anew: Mask,
    keys: int,
    old: Items,
    old_scores: Numbers,
    new: Items,
    scores: Numbers,
) -> None:
    """Bring one index of the chosen businesses up to date. A negative score is not listed."""
    for row in chosen:
        first, last = old.bounds[row], old.bounds[row + 1]
        if anew[row]:
            of_row(wire, rows.heads, row, UNLINK, keys)
            last = first
        held = first
        for at in range(new.bounds[row], new.bounds[row + 1]):
            review = bytes_of(new.items[at], "review")
            start, held = _seek(old.items[:last], held, review, False)
            if scores[at] >= 0 and (start == held or old_scores[start] != scores[at]):
                of_row(wire, rows.heads, row, ZADD, keys)
                add_number(wire, scores[at], 0)
                add(wire, review)
        held = new.bounds[row]
        for at in range(first, last):
            review = bytes_of(old.items[at], "review")
            start, held = _seek(new.items[: new.bounds[row + 1]], held, review, False)
            if old_scores[at] >= 0 and (start == held or scores[start] < 0):
                of_row(wire, rows.heads, row, ZREM, keys)
                add(wire, review)
