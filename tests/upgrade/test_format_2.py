"""What this release stores must open whole in every later one.

format_2.json.gz holds every key that EVENTS left, under the prefix `p`. It is never made anew: a
change that fails this test needs a new format, and a migration.
"""

import gzip
import json
from datetime import date
from pathlib import Path

from fairstars import Client, Deletion
from fairstars.moderation import Decision
from fairstars.ratings import recompute
from fairstars.store.database import Database
from fairstars.store.writing.audit import Audit
from fairstars.store.writing.writer import Writer
from tests.rigs.store import SETTINGS, assert_leaders, at_time, changes, drain, scored

REVIEWS = [
    scored(
        *(f"r{n}", "small" if n < 9 else "large", 1 + n % 5, f"u{n % 40}" if n % 7 else None),
        *(3.25, 600 + n % 11),
        consensus=n % 3 / 10,
        helpful_votes=n % 2,
        total_votes=n % 2 * 9,
    )
    for n in range(520)
] + [scored(f"p{n}", f"b{n}", 2, "prolific", 3.5) for n in range(40)]
DAY = date(2020, 1, 16)
EVENTS = [
    *REVIEWS,
    Deletion("r0"),
    Decision("hide", user_id="u1", reason="spam"),
    Decision("restore", business_id="large", first_day=DAY, last_day=DAY),
]


def test_format_2_is_read_and_written_on(settings):
    database, file = Database(settings), Path(__file__).with_name("format_2.json.gz")
    database.send(
        (command, (settings.redis_prefix + key[1:]), *(each.encode("latin-1") for each in rest))
        for key, command, *rest in json.loads(gzip.decompress(file.read_bytes()))
    )
    writer = Writer(database, SETTINGS)
    assert Audit(writer, repair=False).run() == []

    edit, late = scored("r44", "small", 5, "u2", 1.5), scored("r5", "small", 1)
    events = [Deletion("p3"), edit, late, Decision("restore", user_id="u1")]
    writer.write(changes(events, [at_time(2), at_time(2), at_time(0), at_time(2)]))
    drain(writer)
    live = [edit, *(each for each in REVIEWS if each.review_id not in ("r0", "p3", "r44"))]
    ratings, users = recompute([each.rated for each in live], SETTINGS.formula)
    with Client(settings) as client:
        assert (client.ratings(ratings), client.users(users)) == (ratings, users)
        assert_leaders(client, ratings, users)
        assert [each.reason for each in client.decisions()] == [None, None, "spam"]
