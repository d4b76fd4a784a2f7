"""Run docs/databases.md on PostgreSQL, Kafka Connect and Debezium: `python -m tests.debezium`."""

import re
import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path

from fairstars import Client, Settings
from fairstars.kafka.raw_io import read_ranges
from fairstars.kafka.topics import open_topics
from fairstars.mapping.connect import UNCHANGED
from tests.rigs.connect import Connect, Postgres
from tests.rigs.servers import shared_servers
from tests.rigs.worker import Worker, eventually, fairstars

_PAGE = (Path(__file__).parents[1] / "docs/databases.md").read_text()
BLOCKS = dict(re.findall(r"^```(\w+)\n(.*?)^```", _PAGE, re.DOTALL | re.MULTILINE))

# Each form's changes to the manual's connector.
FORMS = {
    "manual": {},
    "schemas": {
        "key.converter.schemas.enable": "true",
        "value.converter.schemas.enable": "true",
        "decimal.handling.mode": "precise",
    },
    "unwrapped": {
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",
        "transforms": "unwrap,route",
        "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.unwrap.delete.tombstone.handling.mode": "rewrite-with-tombstone",
    },
}

# Too long and too random for PostgreSQL to keep in its row.
LONG = "(SELECT 'Awful. ' || string_agg(md5(n::text), ' ') FROM generate_series(1, 400) n)"
INSERT = """INSERT INTO product_reviews (article, customer_id, mark, remarks, status)
    SELECT 'a' || n % 3, n % 11, 1 + n * 7 % 19 / 2.0, CASE WHEN n < 4 THEN {} ELSE 'Fine.' END,
        CASE WHEN n % 10 = 2 THEN 'pending' ELSE 'published' END FROM generate_series({}) n"""
STEPS = {
    "snapshot": "",
    "inserts": INSERT.format(LONG, "41, 60"),
    "an update beside a long text": "UPDATE product_reviews SET mark = 1 WHERE review_no = 1",
    "another": "UPDATE product_reviews SET mark = 9.5 WHERE review_no = 1",
    "a publish": "UPDATE product_reviews SET status = 'published' WHERE review_no = 2",
    "an unpublish": "UPDATE product_reviews SET status = 'hidden' WHERE review_no IN (3, 4)",
    "a delete": "DELETE FROM product_reviews WHERE review_no IN (5, 50)",
}
TRUTH = """SELECT article, count(*), avg(1 + 4 * (mark - 1) / 9) FROM product_reviews
    WHERE status = 'published' GROUP BY article"""
TEXTS = "SELECT review_no, remarks FROM product_reviews WHERE status = 'published'"


def agree(client, postgres, name):
    rows = postgres.sql(TRUTH, name)
    ratings = {rating.business_id: rating for rating in client.all_ratings()}
    assert {a: r.count for a, r in ratings.items()} == {a: int(count) for a, count, _ in rows}
    # Stars and means are both kept in thousandths.
    assert all(abs(ratings[article].raw - float(mean)) <= 0.001 for article, _, mean in rows)
    reviews = (r for a in ratings for r in client.most_helpful(a, 100, with_text=True))
    assert {r.review_id: r.text for r in reviews} == dict(postgres.sql(TEXTS, name))
    return {article: (rating.count, rating.raw) for article, rating in sorted(ratings.items())}


def prove(name, folder, servers, postgres):
    names = {"topic": name, "scored_topic": f"{name}.scored", "dead_topic": f"{name}.dead"}
    settings = Settings(**servers._asdict(), **names, group=name, redis_prefix=name)
    postgres.sql(f"CREATE DATABASE {name}")
    postgres.sql(BLOCKS["sql"] + INSERT.format(LONG, "1, 40"), name)
    connector = dict(line.split("=", 1) for line in BLOCKS["properties"].splitlines()) | FORMS[name]
    connector |= {"database.hostname": "127.0.0.1", "database.port": postgres.port}
    connector |= {"database.dbname": name, "slot.name": name, "transforms.route.replacement": name}
    folder.mkdir()
    (folder / "connector.properties").write_text(
        "".join(f"{k}={v}\n" for k, v in connector.items())
    )
    config = {key: connector[key] for key in ("key.converter", "value.converter")}
    connect = Connect(folder, config=config | {"bootstrap.servers": servers.kafka})

    with Worker(settings, *shlex.split(BLOCKS["sh"])[2:]) as worker, Client(settings) as client:
        worker.ready()
        with connect:
            for step, statement in STEPS.items():
                postgres.sql(statement, name)
                print(
                    name, step, eventually(lambda: agree(client, postgres, name), 180), flush=True
                )
        client.wait_until_settled()
        before = list(client.all_ratings())
        fairstars(settings, "rebuild")
        print(name, "a rebuild", agree(client, postgres, name), flush=True)
        assert set(client.all_ratings()) == set(before)
    with open_topics(settings) as topics:
        assert not any(topics.ends(settings.dead_topic).values())
        ranges = [(partition, 0, end) for partition, end in topics.ends(name).items()]
    values = [record.value or b"" for record in read_ranges(settings, name, ranges)]
    assert sum(UNCHANGED.encode() in value for value in values) >= 3


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        servers = stack.enter_context(shared_servers(folder / "servers"))
        postgres = stack.enter_context(Postgres(folder / "postgres"))
        for name in FORMS:
            prove(name, folder / name, servers, postgres)
    print("Redis equalled SQL after every step, with no dead letter.")


if __name__ == "__main__":
    main()
