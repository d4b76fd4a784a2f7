"""Write columns of arguments in Redis's wire format, row by row."""

import numpy as np
from numba.extending import register_jitable

from fairstars.text.compiled import exact_kernel

_FRAME_BYTES = 28  # more than a length's frame, or a number with its own


@exact_kernel
def frame_rows(
    data: np.ndarray, sizes: np.ndarray, numeric: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the bulk strings, and where each row starts among them.

    `data` has the strings of one column after another, and `sizes[column, row]` their lengths. In a
    `numeric` column it has the values themselves, none of them negative.
    """
    columns, rows = sizes.shape
    out = np.empty(len(data) + _FRAME_BYTES * sizes.size, np.uint8)
    bounds, reading = np.zeros(rows + 1, np.int64), np.zeros(columns, np.int64)
    for column in range(1, columns):
        before = 0 if numeric[column - 1] else sizes[column - 1].sum()
        reading[column] = reading[column - 1] + before
    at = 0
    for row in range(rows):
        for column in range(columns):
            size = sizes[column, row]
            out[at] = ord("$")
            if numeric[column]:
                at = _number(out, _number(out, at + 1, _digits(size)), size)
                continue
            at, start = _number(out, at + 1, size), reading[column]
            for byte in range(size):
                out[np.uint64(at + byte)] = data[np.uint64(start + byte)]
            at, reading[column] = _end_line(out, at + size), start + size
        bounds[row + 1] = at
    return out[:at], bounds


@register_jitable
def _digits(number: int) -> int:
    count = 1
    while number >= 10:
        number, count = number // 10, count + 1
    return count


@register_jitable
def _number(out: np.ndarray, at: int, number: int) -> int:
    end = at + _digits(number)
    for digit in range(end - 1, at - 1, -1):
        out[digit], number = ord("0") + number % 10, number // 10
    return _end_line(out, end)


@register_jitable
def _end_line(out: np.ndarray, at: int) -> int:
    out[at], out[at + 1] = ord("\r"), ord("\n")
    return at + 2
