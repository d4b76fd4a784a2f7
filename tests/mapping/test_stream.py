"""A mapping on real Kafka and Redis. The rows are model-written."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairstars import Client, Review
from fairstars.errors import FairstarsError, SettingsMismatch
from fairstars.kafka.copies import Original
from fairstars.kafka.raw_io import Outgoing, read_ranges, write_records
from fairstars.kafka.topics import ensure_topics
from fairstars.mapping import Mapping
from fairstars.mapping.connect import UNCHANGED
from fairstars.ratings import RatingSettings
from fairstars.store.database import Database
from fairstars.store.stored_settings import stored_mapping
from fairstars.store.writing.writer import Writer
from fairstars_app.cli import main
from fairstars_app.status.mapping import mapping_checks
from offline.loaded import LoadedReviews
from offline.reading import read_events
from streams.operations.erase import erase
from streams.operations.redaction import Redaction
from streams.pipeline.erasures import Erasure, Erasures, digest
from streams.pipeline.scoring import Scorer
from tests.rigs.reviews import starter
from tests.rigs.worker import Worker, environment, eventually, fairstars

TEXT = "Broke on the first day, terrible."
MAPPING = {"column": "user_id=who;text=avis", "where": "status=live", "scale": "1-10"}


def change(id, before=None, **cells):
    row = {"id": id, "sku": "b", "who": f"u{id}", "rating": 10, "avis": TEXT, "status": "live"}
    row |= {"created_at": 1_700_000_000} | cells
    value = {"op": "u", "before": before and row | before, "after": row}
    return Outgoing(json.dumps({"id": id}).encode(), json.dumps(value).encode(), partition=0)


def published(settings, records):
    ensure_topics(settings)
    last = write_records(settings, settings.topic, records)
    return list(read_ranges(settings, settings.topic, [(0, last + 1 - len(records), last + 1)]))


class Steps:
    """A worker's steps, in this process."""

    def __init__(self, settings):
        self.writer = Writer(Database(settings), RatingSettings.of(settings, starter()))
        self.scorer = Scorer(starter(), self.writer.database, Mapping.of(settings))

    def store(self, records):
        decoded = self.scorer.decode(records)
        self.scorer.complete(decoded, records)
        self.writer.write(self.scorer.score(decoded).changes)
        return decoded.events


def test_an_unchanged_text_is_found_in_any_order_and_any_batches(settings):
    settings = replace(settings, **MAPPING)
    kept = {"avis": UNCHANGED}
    ours = [
        change(1, avis="Lovely."),
        change(1, status="held"),
        change(1, **kept),
        change(1, **kept),
    ]
    records = published(settings, [*ours[:2], *map(change, range(2, 600)), *ours[2:]])
    first, held, *_, third, last = records
    for n, batches in enumerate(
        [
            [records],
            [[first, held], [third], [last], [last]],
            [[last], [first], [last]],
            [[first], [held, third], [last]],
        ]
    ):
        steps = Steps(replace(settings, redis_prefix=f"{settings.redis_prefix}-{n}"))
        for batch in batches:
            events = steps.store(batch)
            assert batch[-1] is not last or events[-1].text == TEXT


def test_a_placeholder_in_an_unwrapped_row_is_no_text(settings):
    lines = (Path(__file__).with_name("cases") / "debezium-toast.tsv").read_bytes().splitlines()
    lines.append(lines[-1].replace(b"72", b"74"))
    records = published(settings, [Outgoing(*line.split(b"\t"), partition=0) for line in lines])
    texts = [review.text for review in Steps(settings).store(records)]
    assert texts[3:] == [TEXT, "Awful, I want a refund.", None]


def test_a_ten_point_stream_stops_and_its_low_marks_give_no_rating(settings):
    marks = [4, 5, 10, 9, 9, 8, 10, 8, 7, 9]
    records = [change(n, rating=mark) for n, mark in enumerate(marks)]
    with Client(settings) as client:
        with Worker(settings) as worker:
            published(settings, records[:2])
            eventually(lambda: client.rating("b"))
            published(settings, records[2:])
            assert worker.process.wait(60) == 1
        assert client.rating("b") is None
        [check] = mapping_checks(Database(settings))
        assert (check.level, "--scale 1-10" in check.detail) == ("problem", True)
        with pytest.raises(FairstarsError, match="--scale 1-10"):
            Steps(settings).scorer.scale.check()
        fairstars(settings, "rebuild", "--scale", "1-10")
        assert (client.rating("b").count, client.rating("b").raw) == (10, 4.067)


def test_a_few_bad_marks_stop_no_stream_but_thumbs_do(settings):
    marks = [5, 4] * 10 + [0, 0, 6, 7, 9, 9, 9] + [1] * 95 + [0] * 5
    records = published(settings, [change(n, rating=mark) for n, mark in enumerate(marks)])
    assert len(Steps(settings).store(records[:27])) == 20
    with pytest.raises(FairstarsError, match="--scale thumbs"):
        Steps(replace(settings, redis_prefix=f"{settings.redis_prefix}-2")).store(records[27:])


def test_a_purge_finds_an_erased_user_in_a_mapped_column_and_in_before(settings):
    Steps(replace(settings, **MAPPING))
    erasures = Erasures(Database(settings))
    erasures.by_user[digest("gone")] = [Erasure(1, digest("gone"), 1_800_000_000, (), "")]
    redaction = Redaction(settings, erasures)
    deleted = {"op": "d", "before": json.loads(change(1, who="gone").value)["after"]}
    theirs = [
        change(1, who="gone", **cells).value for cells in ({}, {"status": "held"}, {"rating": 0})
    ]
    for value in [*theirs, json.dumps(deleted).encode(), change(1, {"who": "gone"}, avis="").value]:
        record = Original("t", 0, 0, 1_790_000_000_000, b"1", value)
        kept = redaction.of_event(record)
        assert kept is None or (b"gone" not in kept.value and redaction.of_event(kept) is kept)
        others = record._replace(value=value.replace(b"gone", b"here"))
        assert redaction.of_event(others) is others
    assert json.loads(kept.value)["after"]["who"] == "u1"


def test_a_purge_stops_rather_than_guess_a_mapping_that_redis_has_lost(settings):
    redaction = Redaction(settings, Erasures(Database(settings)))
    with pytest.raises(FairstarsError, match="start a worker"):
        redaction.of_event(Original("t", 0, 0, 1, b"1", change(1).value))


def test_every_reader_follows_the_workers_mapping_until_a_rebuild_changes_it(settings):
    options = ["--column", "user_id=who", "--column", "text=avis", "--where", "status=live"]
    published(settings, [change(1), change(2, rating=1), change(3, status="held"), change(4)])

    def figures():
        client.wait_until_settled()
        rating = client.rating("b")
        return rating.count, rating.raw

    with Client(settings) as client:
        with Worker(settings, *options, "--scale", "1-10"):
            client.publish(Review("own", "b", 4))
            assert figures() == (4, 3.75)
            database = Database(settings)
            database.ask("UNLINK", *database.redis.scan_iter(f"{settings.redis_prefix}:*"))
            eventually(lambda: stored_mapping(database))
            assert erase(settings, "u4") == 1
            # An update of an erased person's row must not bring it back.
            published(settings, [change(4), change(1, avis=UNCHANGED, rating=1)])
            assert figures() == (3, 2)
            texts = {r.review_id: r.text for r in client.most_helpful("b", with_text=True)}
            assert texts == {"1": TEXT, "2": TEXT, "own": None}
        with pytest.raises(SettingsMismatch, match="fairstars rebuild --no-mapping"):
            Steps(settings)
        fairstars(settings, "rebuild", *options[:-1], "status=live,held", "--scale", "1-10")
        assert (client.rating("b").count, client.rating("b").raw) == (4, 2.75)


def test_a_file_does_not_take_the_ids_of_an_earlier_load(settings, tmp_path):
    def ids(rows):
        (file := tmp_path / "reviews.csv").write_text(rows)
        loaded = [
            event.review_id for event in read_events([str(file)], loaded=LoadedReviews(settings))
        ]
        done = CliRunner().invoke(main, ["publish", str(file)], env=environment(settings))
        assert done.exit_code == 0, done.output
        return loaded

    old = {"review_id": "a" * 24, "business_id": "a", "stars": 5, "text": "Good", "backfill": True}
    published(
        settings, [Outgoing(b"a" * 24, json.dumps(old, separators=",:").encode(), partition=0)]
    )
    assert ids("sku,author,rating,body\na,Ann,5,Good\n") == ["a" * 24]
    first, second = (f"id,sku,rating,body\n1,{name},5,{name}\n" for name in "ab")
    assert [ids(rows) for rows in (first, second, first, second)] == [["1"], ["1~2"]] * 2
