"""The main job, through real Kafka, real Redis and real worker processes."""

import asyncio
import base64
import json
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from kafka.partitioner import murmur2

from fairstars import AsyncClient, Client, Deletion
from fairstars.kafka.raw_io import write_records
from fairstars.kafka.topics import ensure_topics, open_topics
from tests.rigs.reviews import assert_exact, history, last_scored, produce, records_of, reviews
from tests.rigs.worker import Worker, eventually, fairstars

REVIEW = {"review_id": "r", "business_id": "b", "user_id": "u", "stars": 4, "text": "Very good."}


def test_two_workers_end_exact_after_shuffled_edits_moves_and_deletes(settings):
    events = history(4000, users=300, businesses=150)
    with Worker(settings) as first, Worker(settings) as second:
        for worker in (first, second):
            eventually(lambda w=worker: len(w.wait_for("partitions assigned")["partitions"]) < 3)
        produce(settings, events)
        assert_exact(settings, events)
        assert (first.stop(), second.stop()) == (0, 0)
    assert "0 faults" in fairstars(settings, "audit").stdout
    for record in records_of(settings, settings.scored_topic):
        assert record.partition == (murmur2(record.key) & 0x7FFFFFFF) % settings.partitions


def test_the_papers_rule_is_a_setting(settings):
    settings, events = replace(settings, formula="paper"), reviews(250)
    produce(settings, events)
    with Worker(settings):
        assert_exact(settings, events)


def test_the_client_publishes_consumes_and_queries(settings):
    settings = replace(settings, bias_k=2, bias_min_businesses=1, calibrate=False)
    with Worker(settings) as worker, Client(settings) as client:
        worker.ready()
        with closing(client.scored(timeout=60)) as events:
            client.publish(REVIEW | {"title": "Fine"})
            scored = next(events)
            assert scored.user_bias == pytest.approx((4 - scored.predicted_stars) / 3, abs=0.001)
            assert scored.adjusted_stars == pytest.approx(4 - scored.user_bias)
            assert client.rating("b").adjusted == pytest.approx(scored.adjusted_stars, abs=0.006)
            [helpful] = client.most_helpful("b", with_text=True)
            assert (helpful.title, helpful.text) == ("Fine", "Very good.")

            client.publish(REVIEW | {"text": "这家餐厅的菜非常好吃"})
            assert next(events).predicted_stars is None
            assert (client.rating("b").adjusted, client.user("u").count) == (4, 0)

            write_records(settings, settings.topic, [(b"r", None, None)])
            assert next(events) == Deletion("r")
            client.publish(REVIEW | {"created_at": "2020-01-01"})
            client.publish(REVIEW | {"review_id": "later", "business_id": "other"})
            assert next(events).review_id == "later"
            client.wait_until_settled()
            assert client.rating("b") is None


def test_a_consumer_group_resumes_where_it_stopped(settings):
    produce(settings, events := reviews(30))
    with Worker(settings):
        assert_exact(settings, events)

    with Client(settings) as client, closing(client.scored(from_start=True, group="g")) as feed:
        first = [next(feed).review_id for _ in range(10)]

    async def the_rest():
        async with AsyncClient(settings) as client:
            seen = []
            async for event in client.scored(group="g", timeout=60):
                seen.append(event.review_id)
                if len(seen) == 21:
                    return seen

    # The tenth was not known to be handled, so it comes again.
    assert sorted(first[:9] + asyncio.run(the_rest())) == sorted(e["review_id"] for e in events)


def test_the_command_line_reads_what_was_scored(settings):
    settings = replace(settings, bias_min_businesses=1)
    produce(settings, [REVIEW | {"stars": 2, "business_id": "b\x1b[2J"}])
    with Worker(settings) as worker, Client(settings) as client:
        client.wait_until_settled()
        checks = map(json.loads, fairstars(settings, "status", "--json").stdout.splitlines())
        assert {check["level"] for check in checks} == {"ok"}
        assert json.loads(worker.get("/health")[1])["status"] == "ok"
        counts = "events_total 1.0", "texts_total 1.0", "unread_texts_total 0.0"
        assert all(f"fairstars_{count}" in worker.get("/metrics")[1] for count in counts)
    assert json.loads(fairstars(settings, "tail", "--limit", 1).stdout)["review_id"] == "r"
    assert json.loads(fairstars(settings, "rating", "b\x1b[2J", "--json").stdout)["raw"] == 2
    for command in (["top"], ["moved"], ["history", "u"], ["why", "b\x1b[2J"]):
        assert r"b\x1b[2J" in fairstars(settings, *command).stdout
    partly = fairstars(settings, "user", "u", "nobody", "--json", check=False)
    assert (partly.returncode, json.loads(partly.stdout)["count"]) == (1, 1)
    assert "nobody" in partly.stderr


def test_hostile_events_are_refused_or_scored_and_the_stream_goes_on(settings):
    ensure_topics(settings)
    bad = [
        b"not json",
        b"\xff\xfe",
        b"[]",
        b"[" * 50_000,
        b"\x00\x00\x00\x00\x01x",
        b"\x01" * 10**6,
    ]
    texts = ["", "!!!", "😀😀", "非常好吃", "<b>Good</b> &amp; cheap", "a" * 880_000]
    odd = [
        REVIEW | {"review_id": f"}}{n}{{:", "user_id": "{:}", "text": text, "created_at": 1}
        for n, text in enumerate(texts)
    ]
    produce(settings, [*bad, *odd])
    with Worker(settings) as worker:
        assert_exact(settings, odd)
        produce(settings, [b"flood"] * 300)
        eventually(lambda: json.loads(worker.get("/health")[1])["status"] == "degraded")
        assert worker.get("/health")[0] == 200

    originals = {(r.partition, r.offset): r.value for r in records_of(settings, settings.topic)}
    listed = fairstars(settings, "dead", "list", "--json", "--limit", 0).stdout.splitlines()
    letters = [json.loads(line) for line in listed]
    assert len(letters) == len(bad) + 300
    for letter in letters:
        original = originals[letter["partition"], letter["offset"]]
        kept = base64.b64decode(letter["value"])
        assert original.startswith(kept)
        assert (letter["size"], letter["truncated"]) == (len(original), kept != original)
    assert any("FAIRSTARS_REGISTRY_URL" in letter["reason"] for letter in letters)


def test_topics_with_a_small_size_limit_still_get_everything(settings):
    small = {"num_partitions": 1, "configs": {"max.message.bytes": "20000"}}
    with open_topics(settings) as topics:
        topics.admin.create_topics({settings.scored_topic: small, settings.dead_topic: small})
    produce(settings, [*(events := reviews(500)), b"x" * 100_000])
    with Worker(settings):
        assert_exact(settings, events)
    assert json.loads(records_of(settings, settings.dead_topic)[0].value)["truncated"]


@pytest.mark.outside_clients
def test_kcat_and_redis_cli_are_enough(settings):
    def run(*command, **options):
        return subprocess.run(
            command, capture_output=True, check=True, timeout=60, **options
        ).stdout

    kcat = ("kcat", "-b", settings.kafka, "-t")
    with Worker(settings) as worker:
        worker.ready()
        run(*kcat, settings.topic, "-P", input=json.dumps(REVIEW).encode())
        scored = json.loads(run(*kcat, settings.scored_topic, "-C", "-c1"))
    assert scored == last_scored(settings)["r"]
    key = f"{settings.redis_prefix}:business:{{b}}"
    shown = run("redis-cli", "-u", settings.redis_url, "HGETALL", key).split()
    assert shown[:4] == [b"count", b"1", b"raw", b"4.000"]
