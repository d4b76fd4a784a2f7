"""After a change of constants, only the rows that depend on them are worked out anew."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from fairstars.formula import Formula
from fairstars.moderation import Decision
from fairstars.store.database import Database
from fairstars.store.layout import CAUSES
from fairstars.store.progress import pending
from fairstars.store.stored_settings import NamedSettings, update_settings
from fairstars.store.writing import sweep
from fairstars.store.writing.audit import Audit
from fairstars.store.writing.recompute import recalibrate, revised
from fairstars.store.writing.writer import Writer
from streams.operations.snapshot import Snapshot, ratings
from tests.rigs.store import SETTINGS, changes, drain, scored, write
from tests.rigs.worker import eventually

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


def test_a_refit_that_moves_only_the_mean_star_leaves_the_users_alone(settings):
    writer = started(settings)
    before = writer.stored.formula
    write(writer, [scored(f"unread{n}", "b0", 5) for n in range(20)])
    assert rows_recomputed(writer) == 8
    assert writer.stored.formula.site_mean > before.site_mean
    assert writer.stored.formula.site_residual == before.site_residual


def test_workers_share_a_large_sweep_and_settling_waits_for_their_shares(settings, monkeypatch):
    writer = Writer(Database(settings), SETTINGS)
    for number in range(3):  # The third earns each user a bias, which the first two then lack.
        reviews = [scored(f"r{u}-{number}", f"b{number}", 5, f"u{u}", 2) for u in range(2000)]
        writer.write(changes(reviews))
    due = list(pending(writer.database, "user"))
    monkeypatch.setattr(sweep, "ROWS_A_PASS", 400)
    with ThreadPoolExecutor(1) as thread:
        with sweep.turn_at(writer.database, "user", due) as theirs:
            assert 0 < len(theirs) < len(due)
            settling = thread.submit(sweep.settle_users, writer, due, lambda _: None)
            eventually(lambda: list(pending(writer.database, "user")) == theirs)
            assert not settling.done()
        settling.result()
    assert not pending(writer.database, "user")
    assert Audit(writer, repair=False).run() == []


@pytest.mark.parametrize(("announced", "cause"), [(False, "moderation"), (True, "settings")])
def test_a_refit_does_not_hide_the_decision_that_set_it_off(settings, announced, cause):
    writer, causes = started(settings), {}
    writer.write(changes([Decision("hide", review_id=f"surge{n}") for n in range(1, 40, 2)]))
    if announced:
        drain(writer)
    recalibrate(writer)

    def announce(batches):
        for figures in batches:
            causes.update(zip(figures.ids, figures.after["cause"].tolist(), strict=True))

    sweep.settle(writer, announce)
    assert (CAUSES[causes["b1"]], CAUSES[causes["b2"]]) == (cause, "settings")
