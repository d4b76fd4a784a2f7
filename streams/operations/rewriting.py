"""Take records out of a partition, which Kafka can only cut off at its start.

The rest are copied to the end, and the start is moved up to them once they have been read back.
Until then nothing is lost, and the copies of an attempt that failed are only duplicates.
"""

import time
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Any

import msgspec
from kafka import TopicPartition

from fairstars.errors import FairstarsError
from fairstars.kafka.copies import Copies, origin_header, original, read_copies
from fairstars.kafka.raw_io import Outgoing, read_ranges, write_records
from fairstars.kafka.topics import Topics
from streams.operations.topic_configs import TopicConfigs

# Gives what to keep of a record: the record, something in its place, or None.
Edit = Callable[[Any], Any]

_FORMAT = 1
_STEP, _MOST_STEPS = 200, 10_000
_ROLL_MS = 1000


class Rewrite:
    """One attempt on one partition."""

    def __init__(self, topics: Topics, configs: TopicConfigs, topic: str, partition: int) -> None:
        self._topics, self._configs = topics, configs
        self._topic, self._partition = topic, partition
        self._start = topics.starts(topic)[partition]

    def run(self, edit: Edit, *, marked: bool) -> None:
        """If `marked`, the partition then opens with its `Copies` record."""
        self._cut(self._start)  # Changes nothing, but fails now if the real cut would.
        opening = self._open(edit)
        self._copy(edit, opening)
        self._cut(opening if marked else opening + 1)

    def _open(self, edit: Edit) -> int:
        start, end = self._start, self._topics.ends(self._topic)[self._partition]
        step = max(_STEP, (end - start) // _MOST_STEPS)
        index = [each.offset for n, each in enumerate(self._kept(edit, end)) if n % step == 0]
        earlier = [read_copies(record.value) for record in self._read(start, min(start + 1, end))]
        kept_from = earlier[0].kept_from if earlier and earlier[0] else start
        value = msgspec.json.encode(Copies(_FORMAT, kept_from, step, index))
        # A broker deletes only whole files, so the copies must begin in a new one.
        with self._configs.changed(self._topic, {"segment.ms": str(_ROLL_MS)}):
            time.sleep(1.2 * _ROLL_MS / 1000)
            opening = Outgoing(b"fairstars:copies", value, partition=self._partition)
            return write_records(self._topics.settings, self._topic, [opening])

    def _copy(self, edit: Edit, opening: int) -> None:
        sent, arrived = blake2b(), blake2b()

        def copies() -> Iterator[Outgoing]:
            for record in self._kept(edit, opening):
                # kafka-python writes neither a null header nor a record with nothing in it.
                headers = [(name, value or b"") for name, value in record.headers]
                key = b"" if record.key is None and record.value is None else record.key
                sent.update(_fingerprint(record.offset, key, record.value))
                headers.append(origin_header(record))
                yield Outgoing(key, record.value, record.timestamp, headers, self._partition)

        # A large record may have fitted its topic only by compression.
        last = write_records(self._topics.settings, self._topic, copies(), compression_type="zstd")
        for record in self._read(opening, last + 1):
            if (copied := original(record)) is not record:
                arrived.update(_fingerprint(copied.offset, copied.key, copied.value))
        moved = self._topics.starts(self._topic)[self._partition] != self._start
        if moved or sent.digest() != arrived.digest():
            raise FairstarsError(
                f"another purge, or expiry, changed {self._topic} meanwhile, so this one has not "
                "cut it: run it again"
            )

    def _kept(self, edit: Edit, end: int) -> Iterator[Any]:
        return (kept for record in self._in_first_order(end) if (kept := edit(record)))

    def _in_first_order(self, end: int) -> Iterator[Any]:
        """Each record once: those that are left only as copies, and then the others."""
        start, last = self._start, -1
        for record in map(original, self._read(start, end) if start else ()):
            if last < record.offset < start:
                last = record.offset
                yield record
        for record in self._read(start, end):
            if original(record) is record and not read_copies(record.value):
                yield record

    def _read(self, start: int, end: int) -> Iterator[Any]:
        return read_ranges(self._topics.settings, self._topic, [(self._partition, start, end)])

    def _cut(self, offset: int) -> None:
        self._topics.admin.delete_records({TopicPartition(self._topic, self._partition): offset})


def _fingerprint(offset: int, key: bytes | None, value: bytes | None) -> bytes:
    return msgspec.msgpack.encode((offset, key, value))
