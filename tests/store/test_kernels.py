"""The compiled encodings, against the libraries that everything else reads them with."""

import hypothesis
import msgspec
import numpy as np
import pytest
from hiredis import Reader, pack_command
from hypothesis import strategies as st

from fairstars import FairstarsError
from fairstars.store.keys import BUCKETS, Keys, bucket_of, row_key, row_keys
from fairstars.store.layout import Row
from fairstars.store.writing.arrays import key_array, keyed, pieces_of, strings
from fairstars.store.writing.frames import Frames, words
from fairstars.store.writing.ids import Ids, Named
from fairstars.store.writing.kernels import rows
from fairstars.store.writing.kernels.summaries import SUMMARY
from fairstars.store.writing.public import shown
from tests.rigs.store import scored, write

KEYS = Keys("p")
WORDS = words(KEYS, "user", (b"fence",) * len(BUCKETS))
SIZES = st.sampled_from((0, 1, 31, 32, 255, 256, 65_535, 65_536))
TEXTS, BYTES = (
    SIZES.map(lambda size: "é" * (size // 2) + "{" * (size % 2)),
    SIZES.map(b"\r".__mul__),
)
STAMPS = st.integers(2**32, 2**53)
ROWS = st.builds(Row, STAMPS, TEXTS, st.just(b"\0\0state"), BYTES, st.just(b""), TEXTS, TEXTS)
SPILLED = st.builds(Row, STAMPS, TEXTS, st.just(b"s" * 9), st.none(), BYTES)
seeded = hypothesis.settings(derandomize=True, deadline=None, max_examples=200)


def unpacked(value):
    data = np.frombuffer(bytearray(value), np.uint8)
    read = rows.Rows(np.zeros(1, rows.HEAD), data, np.empty(len(value), np.uint8))
    states, ids = np.zeros((2, 16), np.uint8), Ids()
    rows.unpack_rows(read, np.array([len(value)]), ids.index, ids.strings, states)
    return read, states[:1]


@seeded
@hypothesis.given(ROWS | SPILLED)
def test_a_row_is_read_and_written_as_msgspec_does(row):
    read, states = unpacked(msgspec.msgpack.encode(row))
    [head] = read.heads
    spans = zip(head["starts"], head["ends"], strict=True)
    fields = [read.data[start:end].tobytes() for start, end in spans]
    ids = row.business_id.encode(), row.user_id.encode()
    assert fields == [row.id.encode(), row.state, row.items or b"", row.months, *ids]
    assert (head["stamp"], head["spilled"]) == (row.stamp, row.items is None)

    contents = rows.Contents(
        *(strings([each]) for each in fields[2:]), read.heads["spilled"].copy()
    )
    for forced in (False, True):
        frames = Frames(0, WORDS)
        frames.write(rows.pack_rows, read, states, contents, np.array([forced]), 0)
        assert len(frames.pieces()) == forced
    (reader := Reader()).feed(b"*3\r\n" + frames.pieces()[0])
    row.stamp += 1
    assert msgspec.msgpack.decode(reader.gets()[2], type=Row) == row


@seeded
@hypothesis.given(ROWS, st.integers(1, 40))
def test_a_row_that_is_cut_short_is_refused(row, missing):
    value = msgspec.msgpack.encode(row)
    with pytest.raises(rows.Damaged):
        unpacked(value[: max(1, len(value) - missing)])


def test_a_damaged_row_is_named(writer):
    key = row_key("user", "u")
    writer.database.ask("HSET", writer.keys.table("user", bucket_of(key)), key, "nonsense")
    with pytest.raises(FairstarsError, match="a user's row in Redis is damaged"):
        write(writer, [scored("r", "b", 4, "u")])


def test_reads_are_framed_as_hiredis_frames_them():
    keys = sorted(row_keys("user", map(str, range(3000))))
    owners, frames = key_array(sorted(keys * 2)), Frames(0, WORDS)
    read = rows.Rows(np.zeros(len(owners), rows.HEAD), *[np.zeros(0, np.uint8)] * 2)
    starts = np.zeros(len(owners) + 1, np.int64)
    assert frames.write(rows.frame_reads, keyed(owners), np.arange(6000), read, starts) == 3000
    assert starts[:3001].tolist() == [*range(0, 6001, 2)]
    assert frames.pieces() == [
        pack_command(("HMGET", KEYS.table("user", b), *(k for k in keys if bucket_of(k) == b)))
        for b in BUCKETS
    ]


def test_public_values_are_spelt_as_python_spells_them():
    summaries = np.zeros(16_002, SUMMARY)
    figures = [(abs(n) ** 2, n) for n in range(-8000, 8001)]
    summaries["shown"][1:, :3] = [(1, *each) for each in figures]
    spelt = [b"%d\0%.3f\0" % (count, n / 1000) for count, n in figures]
    assert shown("user", summaries) == [b"\0\0", *spelt]


@seeded
@hypothesis.given(st.lists(st.lists(st.text(max_size=3), max_size=30), max_size=6))
def test_ids_are_kept_as_a_dict_would_keep_them(parts):
    ids, known = Ids(), {}
    for part in parts:
        named = dict(zip(row_keys("user", part), part, strict=True))
        ids.add(Named.of(named))
        known |= {key: id for key, id in named.items() if id}
    asked = key_array([*known, row_key("user", "never added")])
    assert ids.find(asked).tolist() == [*range(len(known)), -1]
    assert pieces_of(ids.of(asked)) == [*map(str.encode, known.values()), b""]
