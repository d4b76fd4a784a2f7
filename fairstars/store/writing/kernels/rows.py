"""Ask for rows, and read and write the MessagePack of `layout.Row`."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fairstars.store.keys import KEY_BYTES, bucket_of
from fairstars.store.writing.kernels.compiling import (
    Bytes,
    Mask,
    Numbers,
    Records,
    kernel,
    of,
    slicing_step,
    step,
)
from fairstars.store.writing.kernels.ids import Index, Keys, position
from fairstars.store.writing.kernels.memory import (
    Strings,
    big_endian,
    bytes_of,
    compare,
    copy,
    equal,
    string,
)
from fairstars.store.writing.kernels.resp import Wire, add, add_word, argument, begin_call
from fairstars.store.writing.kernels.script import in_bucket
from fairstars.store.writing.kernels.words import HDEL, HMGET, HSET, TABLE

ID, STATE, ITEMS, MONTHS, BUSINESS_ID, USER_ID = range(_FIELDS := 6)
HEAD = np.dtype(
    [
        *(("key", f"S{KEY_BYTES}"), ("spilled", bool), ("named", bool), ("renewed", bool)),
        *((name, np.int64) for name in ("bucket", "stamp", "revision", "id_start", "id_end")),
        *((name, np.int64, _FIELDS) for name in ("starts", "ends")),
    ],
    align=True,
)

_ARRAY, _SHORT_TEXT, _NIL, _BINARY, _STAMP, _TEXT = 0x90, 0xA0, 0xC0, 0xC4, 0xCF, 0xD9
_STAMP_END = 10


class Damaged(Exception):
    """A value is no row."""


class Rows(NamedTuple):
    """Rows in the order of their keys. A stamp is as it was read, and a revision as it will be.

    `starts` and `ends` place the stored fields in `data`. A row with no stored id is `renewed`,
    and is still `named` if the transaction knows its id. Either id is in `ids`.
    """

    heads: Annotated[np.ndarray, of(HEAD)]
    data: Bytes
    ids: Bytes


class Contents(NamedTuple):
    """What rows are to hold, besides their ids and states."""

    items: Strings
    months: Strings
    business_ids: Strings
    user_ids: Strings
    spilled: Mask


@slicing_step
def id_of(rows: Rows, row: int) -> Bytes:
    return rows.ids[rows.heads[row].id_start : rows.heads[row].id_end]


@slicing_step
def _stored(rows: Rows, row: int, field: int) -> Bytes:
    return rows.data[rows.heads[row].starts[field] : rows.heads[row].ends[field]]


@step
def bucket_end(heads: Any, row: int) -> int:
    """The first row of the next bucket."""
    end = row
    while end < len(heads) and heads[end].bucket == heads[row].bucket:
        end += 1
    return end


@kernel
def frame_reads(wire: Wire, owners: Keys, taken: Numbers, rows: Rows, starts: Numbers) -> int:
    """Give each distinct one of `owners[taken]` a head, and return how many there are."""
    heads, count = rows.heads, 0
    for at in range(len(taken)):
        key = bytes_of(owners[taken[at]], "key")
        if count == 0 or compare(key, bytes_of(heads[count - 1], "key")):
            copy(bytes_of(heads[count], "key"), key)
            heads[count].bucket, starts[count], count = bucket_of(key), at, count + 1
    starts[count], first = len(taken), 0
    while first < count:
        bucket, last = heads[first].bucket, bucket_end(heads[:count], first)
        begin_call(wire, bucket, 1 + last - first, HMGET)
        add_word(wire, TABLE + bucket)
        for head in heads[first:last]:
            add(wire, bytes_of(head, "key"))
        first = last
    return count


@kernel
def unpack_rows(rows: Rows, sizes: Numbers, index: Index, ids: Strings, states: Records) -> None:
    """`rows.data` has the values, of `sizes` bytes each. Raises Damaged.

    `states` is blank, and gets every row's twice over.
    """
    at = id_end = 0
    for row in range(len(sizes)):
        head = rows.heads[row]
        _unpack(rows.data[: at + sizes[row]], at, head)
        at += sizes[row]
        copy(states[row], _stored(rows, row, STATE))
        copy(states[len(sizes) + row], states[row])
        id = _stored(rows, row, ID)
        head.renewed = len(id) == 0
        if head.renewed:
            id = string(ids, position(index, bytes_of(head, "key")))
        copy(rows.ids[id_end:], id)
        head.id_start, head.id_end, head.named = id_end, id_end + len(id), len(id) > 0
        id_end += len(id)


@step
def _unpack(data: Bytes, at: int, head: Any) -> None:
    fields = head.stamp = head.spilled = 0
    if at < len(data):
        if at + _STAMP_END > len(data) or data[at] >> 4 != _ARRAY >> 4 or data[at + 1] != _STAMP:
            raise Damaged
        fields, head.stamp = data[at] - _ARRAY - 1, big_endian(data[at + 2 : at + _STAMP_END])
        at += _STAMP_END
    head.revision = head.stamp
    for field in range(_FIELDS):
        size = 0
        if field < fields:
            tag, at = data[at] if at < len(data) else 0, at + 1
            if tag >> 5 == _SHORT_TEXT >> 5:
                size = tag - _SHORT_TEXT
            elif tag == _NIL and field == ITEMS:
                head.spilled = True
            elif _TEXT <= tag < _TEXT + 3 or _BINARY <= tag < _BINARY + 3:
                width = 1 << tag - (_TEXT if tag >= _TEXT else _BINARY)
                size, at = big_endian(data[at : at + width]), at + width
            else:
                raise Damaged
        head.starts[field], head.ends[field], at = at, at + size, at + size
    if at > len(data):
        raise Damaged


@kernel
def unpack_items(
    rows: Rows, field: int, overflows: Strings, size: int, items: Records, bounds: Numbers
) -> None:
    """Fill blank `items` from a field's, of `size` bytes. Spilled rows' are in `overflows`."""
    count = spilled = bounds[0] = 0
    for row in range(len(rows.heads)):
        packed = _stored(rows, row, field)
        if field == ITEMS and rows.heads[row].spilled:
            packed, spilled = string(overflows, spilled), spilled + 1
        if len(packed) % size:
            raise Damaged
        for at in range(0, len(packed), size):
            copy(items[count], packed[at : at + size])
            count += 1
        bounds[row + 1] = count


@kernel
def pack_rows(
    wire: Wire, rows: Rows, states: Records, contents: Contents, forced: Mask, now: int
) -> None:
    """Write each row that has changed or is `forced`. One with a blank state goes."""
    stamp = now
    for head in rows.heads:
        stamp = max(stamp, head.stamp + 1)
    for row in range(len(rows.heads)):
        head, spilled, empty = rows.heads[row], contents.spilled[row], rows.ids[:0]
        fields = (
            id_of(rows, row),
            _trimmed(states[row]),
            empty if spilled else string(contents.items, row),
            string(contents.months, row) if spilled else empty,
            string(contents.business_ids, row),
            string(contents.user_ids, row),
        )
        changed = forced[row] or spilled != head.spilled
        for field in range(_FIELDS):
            changed = changed or not equal(fields[field], _stored(rows, row, field))
        if changed and len(fields[STATE]):
            in_bucket(wire, head.bucket, HSET, TABLE)
            add(wire, bytes_of(head, "key"))
            _pack(wire, stamp, fields, spilled)
            head.revision = stamp
        elif head.stamp and not len(fields[STATE]):
            head.revision = 0
    for head in rows.heads:
        if head.stamp and not head.revision:
            in_bucket(wire, head.bucket, HDEL, TABLE)
            add(wire, bytes_of(head, "key"))


@slicing_step
def _trimmed(state: Bytes) -> Bytes:
    end = len(state)
    while end and state[end - 1] == 0:
        end -= 1
    return state[:end]


@step
def _pack(wire: Wire, stamp: int, fields: Any, spilled: bool) -> None:
    count = _FIELDS
    while not (len(fields[count - 1]) or (spilled and count - 1 == ITEMS)):
        count -= 1
    size = _STAMP_END
    for field in range(count):
        size += 1 + _tag(field, len(fields[field]), spilled)[1] + len(fields[field])
    out, at = argument(wire, size), _STAMP_END
    out[0], out[1] = _ARRAY + 1 + count, _STAMP
    _put_big_endian(out[2:at], stamp)
    for field in range(count):
        out[at], width = _tag(field, len(fields[field]), spilled)
        _put_big_endian(out[at + 1 : at + 1 + width], len(fields[field]))
        copy(out[at + 1 + width :], fields[field])
        at += 1 + width + len(fields[field])


@step
def _tag(field: int, size: int, spilled: bool) -> tuple[int, int]:
    """A field's first byte, and how many bytes of size follow it."""
    is_text, power = not STATE <= field <= MONTHS, (size >= 1 << 8) + (size >= 1 << 16)
    if spilled and field == ITEMS:
        return _NIL, 0
    if is_text and size < 32:
        return _SHORT_TEXT + size, 0
    return (_TEXT if is_text else _BINARY) + power, 1 << power


@step
def _put_big_endian(out: Bytes, number: int) -> None:
    for at in range(len(out) - 1, -1, -1):
        out[at], number = number & 0xFF, number >> 8
