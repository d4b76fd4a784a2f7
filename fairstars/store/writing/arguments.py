"""Pack many arguments at once. One by one, that is a fifth of all the store's work in Python."""

from typing import Any

import numpy as np

from fairstars.store.session import Packed
from fairstars.store.writing.kernels.resp import frame_rows


class Columns:
    """Arguments that come in rows, each with one value of every column.

    A column is an array of keys or of whole numbers from 0, or a list of bytes or of strings.
    """

    def __init__(self, *columns: Any) -> None:
        self._width = len(columns)
        sizes, parts = np.empty((self._width, len(columns[0])), np.int64), []
        numeric = np.zeros(self._width, bool)
        for at, column in enumerate(columns):
            if isinstance(column, list):
                is_text = column and isinstance(column[0], str)
                strings = list(map(str.encode, column)) if is_text else column
                sizes[at] = np.fromiter(map(len, strings), np.int64, len(strings))
                parts.append(b"".join(strings))
            elif column.dtype.kind == "S":
                sizes[at] = column.itemsize
                parts.append(column.tobytes())
            else:
                sizes[at], numeric[at] = column, True
        data, bounds = frame_rows(np.frombuffer(b"".join(parts), np.uint8), sizes, numeric)
        self._data, self._bounds = data.data, bounds.data

    def rows(self, start: int, end: int) -> Packed:
        bounds = self._bounds
        return Packed((end - start) * self._width, self._data[bounds[start] : bounds[end]])
