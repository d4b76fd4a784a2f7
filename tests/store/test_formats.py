"""State that a release stored must open whole in every later one.

format_1.json holds every key that REVIEWS left on one server, under the prefix `p`.
"""

import json
from pathlib import Path

from fairstars import Client, Deletion
from fairstars.ratings import recompute
from fairstars.store.audit import Audit
from fairstars.store.database import Database
from fairstars.store.writer import Writer, chunks
from tests.rigs.store import RULE, at_time, scored

REVIEWS = [
    scored(f"r{n}", "small" if n < 3 else "large", 1 + n % 5, f"u{n % 3}" if n % 7 else None, 3.25)
    for n in range(30)
]


def test_format_1_is_read_and_written_on(settings):
    database = Database(settings)
    for key, command, *arguments in json.loads(
        Path(__file__).with_name("format_1.json").read_text()
    ):
        name = settings.redis_prefix + key.removeprefix("p")
        database.ask(command, name, *(argument.encode("latin-1") for argument in arguments))
    writer = Writer(database, RULE)
    assert Audit(writer, repair=False).run() == []

    edit = scored("r4", "small", 5, "u2", 1.5)
    late = scored("r5", "small", 1)
    writer.write(chunks([Deletion("r1"), edit, late], [at_time(2), at_time(2), at_time(0)]))
    writer.settle()
    ratings, users = recompute(
        [edit, *(r for r in REVIEWS if r.review_id not in ("r1", "r4"))], RULE
    )
    with Client(settings) as client:
        assert (client.ratings(ratings), client.users(users)) == (ratings, users)
        assert {*client.top()} == {*ratings.values()}
