"""rescore, rebuild and audit."""

import json
import re
import signal
from dataclasses import replace

import pytest
from kafka import TopicPartition
from redis import Redis

from fairstars import Client, Model, Settings
from fairstars.kafka.topics import open_topics
from fairstars.movement import FIGURES, Movement
from tests.rigs.reviews import assert_exact, history, produce, reviews
from tests.rigs.worker import Worker, fairstars


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    lines = [
        json.dumps(r | {"text": f"{r['text']} Visit {n}."})
        for n, r in enumerate(reviews(3000, users=500))
    ]
    (folder / "reviews.jsonl").write_text("\n".join(lines))
    fairstars(Settings(), "train", folder / "reviews.jsonl", "--out", folder / "model")
    return folder / "model"


def test_rescore_moves_beside_live_traffic_resumes_and_goes_back(anywhere, other_model):
    settings = anywhere
    events = history(4000, users=200, businesses=100)
    moved = replace(settings, model=str(other_model), bias_k=1)
    produce(settings, events[0::3])
    with Worker(settings) as old:
        assert_exact(settings, events[0::3])
        assert "fairstars rescore" in fairstars(moved, "worker", check=False).stderr

        with Worker(moved, 1, "rescore", module="tests.rigs.dying", command="publish") as crashed:
            assert crashed.process.wait(120) == -signal.SIGKILL
        assert "scores are mixed" in fairstars(settings, "status").stdout
        produce(settings, events[1::3])
        with Worker(moved, "--processes", 2, command="rescore") as rescore:
            produce(settings, events[2::3])
            assert rescore.process.wait(120) == 0
        assert old.process.wait(60) == 1
        assert "fairstars rescore" in old.log

    with Worker(moved):
        assert_exact(moved, events, Model.load(other_model))
    fairstars(settings, "rescore")
    assert_exact(settings, events)
    assert "0 faults" in fairstars(settings, "audit").stdout


def dump(settings):
    """Every key of a test's, and how far each of its topics goes."""
    redis = Redis.from_url(settings.redis_url)
    keys = {key: redis.dump(key) for key in redis.scan_iter(f"{settings.redis_prefix}:*")}
    with open_topics(settings) as topics:
        names = settings.topic, settings.scored_topic, settings.feed_topic
        return keys, [topics.ends(name) for name in names]


def test_a_dry_run_writes_nothing_and_foretells_the_rescore(settings, other_model):
    produce(settings, events := history(1500, users=60, businesses=40))
    names = sorted({event["business_id"] for event in events if "business_id" in event})
    with Worker(settings) as worker, Client(settings) as client:
        client.hide(user="u1")
        client.wait_until_settled()
        before = list(map(client.rating, names))
        worker.stop()

    moved, held = replace(settings, model=str(other_model), bias_k=1, half_life=3), dump(settings)
    printed = fairstars(moved, "rescore", "--dry-run").stdout
    assert dump(settings) == held
    fairstars(moved, "rescore")
    with Client(settings) as client:
        pairs = [(old, client.rating(old.business_id)) for old in before if old]
    for figure in FIGURES:
        real = Movement.of(figure, pairs)
        [line] = [line for line in printed.splitlines() if line.startswith(figure)]
        assert [*map(float, line.split()[1:])] == pytest.approx(real.row()[1:], abs=0.00051)
        _, name, old, new = max(real.largest)
        assert re.search(rf"\n{name} +{old / 1000:.3f} +{new / 1000:.3f}\n", printed)


def test_a_rescore_that_cannot_reach_every_review_says_so(settings, other_model):
    produce(settings, events := reviews(60))
    with Worker(settings):
        assert_exact(settings, events)
    with open_topics(settings) as topics:
        ends = topics.ends(settings.topic)
        topics.admin.delete_records(
            {TopicPartition(settings.topic, p): at for p, at in ends.items()}
        )
    other = replace(settings, model=str(other_model))
    assert "60 reviews would keep" in fairstars(other, "rescore", "--dry-run").stdout
    # Other constants need only the stored rows.
    constants = replace(settings, bias_k=0, ranking_m=20, half_life=3)
    fairstars(constants, "rescore")
    assert_exact(constants, events)

    fairstars(paper := replace(settings, formula="paper"), "rescore")
    assert_exact(paper, events)
    assert Client(settings).overview().site_residual == 0

    failed = fairstars(other, "rescore", check=False)
    assert failed.returncode == 1
    assert "60 reviews keep their old scores" in failed.stderr


def test_audit_and_rebuild_mend_a_damaged_store(settings, own_redis):
    settings, redis = replace(settings, redis_url=own_redis.url), Redis.from_url(own_redis.url)
    produce(settings, events := history(300))
    with Worker(settings) as worker:
        assert_exact(settings, events)
        worker.stop()
    redis.hset(f"{settings.redis_prefix}:business:{{b1}}", "adjusted", "1.001")
    redis.hset(f"{settings.redis_prefix}:user:{{nobody}}", mapping={"count": 1, "bias": "0.100"})
    found = fairstars(settings, "audit", check=False)
    assert (found.returncode, found.stdout.split()[:2]) == (1, ["business", "b1"])
    assert (
        "2 faults, 2 repaired" in fairstars(settings, "audit", "--repair", "--processes", 2).stdout
    )
    assert_exact(settings, events)

    redis.flushall()
    fairstars(settings, "rebuild")
    assert_exact(settings, events)
