"""Keep what follows from users' and businesses' states: public hashes, leaderboards, counters."""

from typing import Annotated, Any

import numpy as np

from fairstars.store.writing.kernels.compiling import (
    Bytes,
    Mask,
    Numbers,
    kernel,
    of,
    step,
)
from fairstars.store.writing.kernels.contributions import Items
from fairstars.store.writing.kernels.memory import bytes_of, copy, string
from fairstars.store.writing.kernels.resp import (
    Wire,
    add,
    add_number,
    add_word,
    argument,
    begin,
    room,
    spell,
    spelt_size,
)
from fairstars.store.writing.kernels.rows import Rows, bucket_end, id_of
from fairstars.store.writing.kernels.script import alone, end_key, in_bucket, keyed
from fairstars.store.writing.kernels.words import (
    COUNTER,
    DEL,
    FIELD,
    GT,
    HINCRBY,
    HSET,
    LEADERS,
    MOST_FIELDS,
    NX,
    PENDING,
    PUBLIC_END,
    PUBLIC_START,
    REMOVED,
    RUN,
    TOTALS,
    ZADD,
    ZREM,
)

# `shown` is 1 and the public values, a count and then thousandths; or zeros, with no live review.
# `scores` is for each leaderboard, and 0 is not listed. Each of `counters` gets one of `amounts`.
SUMMARY = np.dtype(
    [
        ("shown", np.int64, 1 + MOST_FIELDS),
        ("scores", np.int64, 2),
        *((name, np.int64, 5) for name in ("counters", "amounts")),
    ]
)
Summaries = Annotated[np.ndarray, of(SUMMARY)]


@kernel
def follow_owners(
    wire: Wire,
    rows: Rows,
    summaries: Summaries,
    messages: Items,
    pending: Mask,
    published: Mask,
    sums: Numbers,
    repairing: bool,
    now: int,
) -> None:
    """`summaries` has every row's old one, then every row's new one. `sums` is working space."""
    heads = rows.heads
    before, after = summaries[: len(heads)], summaries[len(heads) :]
    for row in range(len(heads)):
        for message in messages.items[messages.bounds[row] : messages.bounds[row + 1]]:
            if message.stars == 0 and message.revision > 0:
                if in_bucket(wire, heads[row].bucket, ZADD, REMOVED):
                    add_word(wire, GT)
                add_number(wire, message.revision, 0)
                add(wire, bytes_of(message, "review"))
    for row in range(len(heads)):
        if pending[row] and heads[row].named:
            if in_bucket(wire, heads[row].bucket, ZADD, PENDING):
                add_word(wire, NX)
            add_number(wire, now, 0)
            add(wire, id_of(rows, row))
    for board in range(2):
        for verb in (ZADD, ZREM):
            _rank(wire, rows, before, after, board, verb, repairing)
    first = 0
    while first < len(heads):
        last = bucket_end(heads, first)
        _count(wire, heads[first].bucket, before[first:last], after[first:last], sums)
        first = last
    for row in range(len(heads)):
        if published[row] and heads[row].named:
            _publish(wire, heads[row].bucket, id_of(rows, row), after[row].shown)


@step
def _rank(
    wire: Wire, rows: Rows, before: Any, after: Any, board: int, verb: int, repairing: bool
) -> None:
    for row in range(len(before)):
        head, old, score = rows.heads[row], before[row].scores[board], after[row].scores[board]
        due = score != 0 if verb == ZADD else score == 0 and (old != 0 or repairing)
        if due and head.named and (old != score or head.renewed or repairing):
            in_bucket(wire, head.bucket, verb, LEADERS + RUN * board)
            if score:
                add_number(wire, score, 0)
            add(wire, id_of(rows, row))


@step
def _count(wire: Wire, bucket: int, before: Any, after: Any, sums: Numbers) -> None:
    for counter in range(len(sums)):
        sums[counter] = 0
    for row in range(len(before)):
        old, new = before[row], after[row]
        for at in range(len(old.counters)):
            sums[old.counters[at]] -= old.amounts[at]
            sums[new.counters[at]] += new.amounts[at]
    for counter in range(len(sums)):
        if sums[counter]:
            alone(wire, bucket, HINCRBY, TOTALS)
            add_word(wire, COUNTER + counter)
            add_number(wire, sums[counter], 0)


@step
def _publish(wire: Wire, bucket: int, id: Bytes, shown: Any) -> None:
    keyed(wire, bucket, HSET if shown[0] else DEL, -1, -1)
    start, end = string(wire.words, PUBLIC_START), string(wire.words, PUBLIC_END)
    key = argument(wire, len(start) + len(id) + len(end))
    copy(key, start)
    copy(key[len(start) :], id)
    copy(key[len(start) + len(id) :], end)
    end_key(wire)
    for field in range(MOST_FIELDS if shown[0] else 0):
        if len(string(wire.words, FIELD + field)):
            add_word(wire, FIELD + field)
            add_number(wire, shown[1 + field], _decimals(field))


@step
def _decimals(field: int) -> int:
    return 3 if field else 0


@kernel
def spell_figures(wire: Wire, summaries: Summaries, fields: int) -> None:
    """For each summary, its public values, each ended by a zero byte. No hash has empty ones."""
    for summary in summaries:
        begin(wire, 0)
        for field in range(fields):
            if summary.shown[0]:
                value, decimals = summary.shown[1 + field], _decimals(field)
                spell(room(wire, spelt_size(value, decimals)), value, decimals)
            room(wire, 1)[0] = 0
