"""A write learns of each newer version that another worker has stored since."""

import pytest

from fairstars import Deletion
from fairstars.store.keys import bucket_of, row_key
from fairstars.store.writing import writer as writing
from fairstars.store.writing.offsets import Span
from fairstars.store.writing.writer import Writer
from fairstars.versions import position
from tests.rigs.store import SETTINGS, at_time, changes, scored

OLD, EDIT = scored("r", "b", 4, "u"), scored("r", "b", 2, "u")
SPANS = [Span(0, 0, 1)]


@pytest.mark.parametrize("newer", [EDIT, Deletion("r")])
@pytest.mark.parametrize("token_lost", [False, True])
def test_a_new_review_that_is_replaced_is_found(writer, newer, token_lost):
    written, version = writer.write(changes([OLD]), SPANS), at_time(2)
    Writer(writer.database, SETTINGS).write(changes([newer], [version]))
    if token_lost:
        writer.database.ask("DEL", writer.keys.private("overwrites", 0))
    later = writer.write(changes([scored("other", "b", 3)]), SPANS)
    assert writer.overtaken([later]) == set()
    assert writer.overtaken([written]) == {position(version)}


def test_a_review_that_redis_lost_and_then_got_newer_is_found(writer):
    written, version, key = writer.write(changes([OLD]), SPANS), at_time(2), row_key("review", "r")
    writer.database.ask("HDEL", writer.keys.table("review", bucket_of(key)), key)
    writer.offsets.forget([0])
    Writer(writer.database, SETTINGS).write(changes([EDIT], [version]))
    assert writer.overtaken([written]) == {position(version)}


def test_a_review_that_is_replaced_within_its_write_is_found(writer):
    versions = [at_time(1), at_time(2)]
    written = writer.write(changes([OLD, EDIT], versions), SPANS)
    assert writer.overtaken([written]) == {position(versions[1])}


def test_new_reviews_beside_new_reviews_are_not_read_again(writer, monkeypatch):
    monkeypatch.delattr(writing, "read_versions")
    written = writer.write(changes([OLD]), SPANS)
    Writer(writer.database, SETTINGS).write(changes([scored("other", "b", 3, "u")]))
    assert writer.overtaken([written]) == set()
