"""Let kafka-python read a record whose header name is not UTF-8.

Brokers accept such a name, and kafka-python then fails on that record for ever. It has no
setting for this, so importing this module mends its parser. Other records are read as before.
"""

from typing import Any

from kafka.record.default_records import DefaultRecordBatch

_read_record = DefaultRecordBatch._read_msg


class _Lenient(bytearray):
    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return _Lenient(found) if isinstance(at, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _read_any_record(batch: DefaultRecordBatch) -> Any:
    try:
        return _read_record(batch)
    except UnicodeDecodeError:
        batch._buffer = _Lenient(batch._buffer)
        return _read_record(batch)


DefaultRecordBatch._read_msg = _read_any_record
