"""After a change of constants, only the rows that depend on them are worked out anew."""

from datetime import date

from fairstars.formula import Formula
from fairstars.moderation import Decision
from fairstars.store.database import Database
from fairstars.store.stored_settings import NamedSettings, update_settings
from fairstars.store.writing.audit import Audit
from fairstars.store.writing.recompute import recalibrate, revised
from fairstars.store.writing.writer import Writer
from streams.operations.snapshot import Snapshot, ratings
from tests.rigs.store import SETTINGS, drain, scored, write

REVIEWS = [
    *(
        scored(
            f"r{n}", f"b{n % 8}", 1 + n % 5, f"u{n % 7}", 1.5 + n % 7 / 2, 500 + n, consensus=0.2
        )
        for n in range(70)
    ),
    *(scored(f"surge{n}", f"b{n % 2}", 1, month=700) for n in range(40)),
    Decision("restore", business_id="b0", first_day=date(2028, 5, 1), last_day=date(2028, 5, 31)),
    Decision("hide", review_id="r3"),
]


def started(settings):
    writer = Writer(Database(settings), SETTINGS)
    write(writer, REVIEWS)
    recalibrate(writer)
    drain(writer)
    return writer


def change(writer, **constants):
    wanted = writer.settings._replace(formula=writer.settings.formula._replace(**constants))
    update_settings(writer.database, writer.stored, lambda s: revised(s, NamedSettings.of(wanted)))
    return Writer(writer.database, wanted)


def rows_recomputed(writer):
    counts = []
    recalibrate(writer, counts.append)
    drain(writer)
    assert Audit(writer, repair=False, after_loss=True).run() == []
    return sum(counts)


def test_every_constant_reaches_its_rows_and_a_snapshot_agrees(settings):
    writer = started(settings)
    others = {"min_reviews": 10, "min_businesses": 8, "p": 0.2, "v": 0.1}
    for name in reversed(Formula._fields):
        old = getattr(writer.settings.formula, name)
        writer = change(writer, **{name: others.get(name, type(old)(old is not True and old / 2))})
        rows_recomputed(writer)
        foretold = ratings(*Snapshot(writer.database).rate(writer.stored.formula))
        stored = sorted(writer.database.all_rows("business"), key=lambda pair: pair[0])
        for rating, (_, row) in zip(foretold, stored, strict=True):
            shown = writer.database.ask("HGET", writer.keys.public("business", row.id), "ranking")
            assert rating.ranking == float(shown), name


def test_a_pass_is_spared_unless_an_unfinished_change_needs_it(settings):
    users, businesses = 7, 8
    assert rows_recomputed(writer := change(started(settings), m=9.0)) == businesses
    assert rows_recomputed(writer := change(writer, k=1.0)) == users
    swept = users + 70  # Between two passes, users carry their reviews to the businesses.
    assert rows_recomputed(change(change(writer, k=20.0), m=2.0)) == users + swept + businesses
