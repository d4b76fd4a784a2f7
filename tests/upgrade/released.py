"""State that release 0.1 wrote, and the records that it was written from.

`python -m tests.upgrade.released CHECKOUT` makes the files anew, with a worker from a checkout of
that release. Its Python needs that release's packages.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from fairstars import Model, Review
from fairstars.kafka.raw_io import Outgoing, open_consumer, write_records
from fairstars.kafka.topics import ensure_topics, open_topics
from fairstars.store.database import Database
from fairstars_app.local import LocalServers
from tests.rigs.redis_cluster import redis_cluster
from tests.rigs.reviews import history, reviews
from tests.rigs.worker import environment, eventually

SENT_MS = 1_760_000_000_000
ADDRESS = "Pat@example.com"


_STARS = Path(__file__).with_name("format_1_stars.json")


def released_stars(text):
    """What that release's starter model predicted for a text of these events."""
    return json.loads(_STARS.read_text())[text or ""]


def _record_stars(events, checkout):
    starter = Model.load(Path(checkout, "fairstars/model/starter"))
    texts = sorted({event.get("text") or "" for event in events})
    scores = starter.score([Review("r", "b", 3, text=text) for text in texts])
    stars = {text: score.predicted_stars for text, score in zip(texts, scores, strict=True)}
    _STARS.write_text(json.dumps(stars, indent=1) + "\n")


def _file(settings):
    name = "cluster" if Database(settings).is_cluster else "one_server"
    return Path(__file__).with_name(f"format_1_{name}.json.gz")


def _publish(settings, events):
    ensure_topics(settings)
    records = (
        Outgoing(None, json.dumps(event).encode(), SENT_MS + n, partition=n % 3)
        for n, event in enumerate(events)
    )
    write_records(settings, settings.topic, records)


def restore(settings):
    """Leave Kafka and Redis as the released workers did. Returns the events, in their order."""
    events, keys = json.loads(gzip.decompress(_file(settings).read_bytes()))
    _publish(settings, events)
    with open_topics(settings) as topics:
        ends = topics.ends(settings.topic)
    with open_consumer(settings, group_id=settings.group) as consumer:
        consumer.commit(
            {TopicPartition(settings.topic, p): OffsetAndMetadata(at) for p, at in ends.items()}
        )

    def ours(text):
        return text.replace(":workers:t:", f":workers:{settings.topic}:").encode("latin-1")

    Database(settings).send(
        (command, settings.redis_prefix + key.removeprefix("p"), *map(ours, arguments))
        for key, command, *arguments in keys
    )
    return events


def _dump(redis):
    for key in sorted(redis.scan_iter("p:*", 1000)):
        match redis.type(key):
            case b"hash":
                row = [b"HSET", *(part for pair in redis.hgetall(key).items() for part in pair)]
            case b"zset":
                members = redis.zrange(key, 0, -1, withscores=True)
                row = [b"ZADD", *(x for member, score in members for x in (b"%r" % score, member))]
            case _:
                row = [b"SET", redis.get(key)]
        yield [part.decode("latin-1") for part in (key, *row)]


def _record(settings, checkout):
    events = history(150, users=8, businesses=12)
    events += [review | {"business_id": "large"} for review in reviews(40, users=2, first=200)]
    events += [review | {"user_id": ADDRESS} for review in reviews(4, first=300)]
    # This one is dated ahead of its record.
    events += [review | {"created_at": 4e9, "backfill": True} for review in reviews(1, first=400)]
    _publish(settings, events)
    _record_stars(events, checkout)
    command = [sys.executable, "-m", "fairstars_app", "worker"]
    env = environment(settings) | {"PYTHONPATH": checkout}
    with (
        subprocess.Popen(command, cwd=checkout, env=env) as worker,
        open_topics(settings) as topics,
    ):
        eventually(lambda: not topics.lag(settings.group))
        worker.terminate()
    content = json.dumps([events, list(_dump(Database(settings).redis))]).encode()
    _file(settings).write_bytes(gzip.compress(content, mtime=0))
    with open_topics(settings) as topics:
        topics.admin.delete_topics([settings.topic])


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalServers(folder) as servers,
        redis_cluster(Path(folder, "cluster")) as nodes,
    ):
        one = servers.settings(topic="t", redis_prefix="p", partitions=3)
        cluster = replace(one, group="other", redis_url=f"redis+cluster://{nodes[0].address}")
        for each in (one, cluster):
            _record(each, os.path.abspath(sys.argv[1]))
