"""Parquet files."""

from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from fairstars.errors import FairstarsError
from offline.reading.columns import Columns
from offline.reading.records import Records
from offline.reading.report import Report

_BATCH_ROWS = 2000


def read_parquet(file: IO[bytes], columns: Columns, report: Report) -> Records:
    report.unit = "row"
    try:
        # Without these, a whole row group is read at once, and one may be the whole file.
        parquet = pq.ParquetFile(file, buffer_size=1024 * 1024, pre_buffer=False)
        columns.learn(parquet.schema_arrow.empty_table().flatten().column_names)
        columns.confirm()
        names = [name for name in columns.used() if name in columns.found]
        total = parquet.metadata.num_rows
        number = 1
        with tqdm(total=total, unit=" rows", leave=False, delay=1, disable=None) as bar:
            for batch in parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                table = pa.table(batch).flatten().select(names)
                cells = [_values(column) for column in table.columns]
                rows = (dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True))
                yield from enumerate(rows, number)
                number += len(table)
                bar.update(len(table))
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise FairstarsError(f"the Parquet data is damaged or cut short: {error}") from None


def _values(column: pa.ChunkedArray) -> list[object]:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        # As epoch seconds, since Python's datetime is slow to make and has no nanoseconds.
        micros = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).to_pylist()
        return [None if time is None else time / 1e6 for time in micros]
    if pa.types.is_binary(column.type):
        column = column.cast(pa.string())
    return list(column.to_pylist())
