import pytest

from fairstars import Deletion, FairstarsError
from fairstars.errors import SettingsMismatch
from fairstars.ratings import SiteTotals, recompute
from fairstars.store.database import Database
from fairstars.store.keys import bucket_of, row_key
from fairstars.store.queries import Queries
from fairstars.store.stored_settings import NamedSettings, StoredSettings
from fairstars.store.writing.audit import Audit, reconcile
from fairstars.store.writing.offsets import LostWrites, Span
from fairstars.store.writing.rounds import Round
from fairstars.store.writing.writer import Writer
from tests.rigs.store import SETTINGS, assert_leaders, changes, drain, scored, write

REVIEWS = [
    *(scored(f"r{n}", f"b{n % 8}", 1 + n % 4, f"u{n % 7}", 3.3) for n in range(40)),
    *(scored(f"large{n}", "large", 1 + n % 5, month=600 + n % 9) for n in range(600)),
]


def place(writer, kind, id):
    key = row_key(kind, id)
    return writer.keys.table(kind, bucket_of(key)), key


def test_the_audit_finds_and_mends_each_kind_of_damage(writer, client):
    keys, redis = writer.keys, writer.database.redis
    write(writer, [*REVIEWS, scored("gone", "b2", 5, "u2", 1.0)])
    rows = place(writer, "business", "b2"), place(writer, "user", "u2")
    before = {row: redis.hget(*row) for row in rows}
    write(writer, [Deletion("gone")])

    redis.hset(keys.public("business", "b0"), "adjusted", "4.999")
    ghost = {"count": 1, "raw": 1, "adjusted": 1, "ranking": 1}
    redis.hset(keys.public("business", "ghost"), mapping=ghost)
    redis.delete(keys.public("user", "u0"))
    redis.hdel(*place(writer, "business", "b1"))
    redis.zadd(keys.leaderboard("top", bucket_of(row_key("business", "b3"))), {"b3": 1})
    redis.zadd(keys.leaderboard("top", bucket_of(row_key("business", "old"))), {"old": 1})
    redis.delete(keys.of_row("by-date", row_key("business", "large")))
    redis.hdel(keys.of_row("overflow", row_key("business", "large")), row_key("review", "large7"))
    redis.hincrby(keys.private("counters", 5), "users", 3)
    for row, value in before.items():  # as if their primaries had lost the delete
        redis.hset(*row, value)

    found = {finding.id for finding in Audit(writer, repair=False).run()}
    assert {"b0", "r1", "b2", "b3", "old", "large", "large7", "ghost", "u0", "u2", "5"} <= found
    assert all(finding.repairable for finding in Audit(writer, repair=True).run())
    drain(writer)
    assert Audit(writer, repair=False).run() == []
    ratings, users = recompute([review.rated for review in REVIEWS], SETTINGS.formula)
    assert {*client.all_ratings(), *client.all_users()} == {*ratings.values(), *users.values()}
    assert_leaders(client, ratings, users)
    assert (client.overview().reviews, client.overview().users) == (640, 7)


def test_a_business_that_is_gone_without_trace_is_restored_with_its_id(writer, client):
    write(writer, [scored("r", "b", 4, "u")])
    redis, keys = writer.database.redis, writer.keys
    redis.hdel(*place(writer, "business", "b"))
    redis.delete(keys.public("business", "b"))
    redis.delete(keys.leaderboard("top", bucket_of(row_key("business", "b"))))
    assert all(finding.repairable for finding in Audit(writer, repair=True).run())
    assert [rating.business_id for rating in client.top()] == ["b"]


def test_what_only_a_replay_can_restore_is_reported(settings):
    writer = Writer(Database(settings), SETTINGS)
    write(writer, [scored("r", "b", 4)])
    writer.database.redis.hdel(*place(writer, "review", "r"))
    [finding] = Audit(writer, repair=True).run()
    assert (finding.id, finding.repairable) == ("b", False)


def test_a_gap_in_the_offsets_is_noticed(writer):
    writer.write(changes([]), [Span(0, 0, 10), Span(0, 10, 12)])
    with pytest.raises(LostWrites):
        writer.write(changes([]), [Span(0, 13, 20)])
    assert writer.offsets.stored([0, 1]) == {0: 12, 1: 0}


@pytest.mark.parametrize(
    "other",
    [
        SETTINGS._replace(model="other"),
        SETTINGS._replace(formula=SETTINGS.formula._replace(k=0.0)),
        SETTINGS._replace(formula=SETTINGS.formula._replace(surges=False)),
    ],
)
def test_a_writer_with_other_settings_is_refused(writer, other):
    with pytest.raises(SettingsMismatch, match="fairstars rescore"):
        Writer(writer.database, other)


def test_state_of_a_newer_format_is_refused(settings):
    database = Database(settings)
    database.redis.set(database.keys.settings, '{"format": 3}')
    with pytest.raises(FairstarsError, match="format 3"):
        Writer(database, SETTINGS)


@pytest.mark.parametrize(("reviews", "follows"), [(10_000, True), (100_000, False)])
def test_a_mean_that_hovers_at_a_boundary_does_not_keep_a_large_store_busy(reviews, follows):
    def site(mean, more=0):
        return SiteTotals(reviews + more, mean * (reviews + more))

    stored = StoredSettings(NamedSettings.of(SETTINGS)).recalibrated(site(3704))
    stored = stored.recalibrated(site(3706))
    assert stored.formula.site_mean == 3710
    assert (stored.recalibrated(site(3704)).formula.site_mean == 3700) == follows
    assert stored.recalibrated(site(3704, more=reviews // 50)).formula.site_mean == 3700
    assert stored.recalibrated(site(3716)).formula.site_mean == 3720


@pytest.mark.parametrize("kept", (1, 2, 3, 4, 7))
def test_reconciling_mends_half_a_commit(settings, monkeypatch, kept):
    """Redis runs one at the second restart after its append-only file was cut off within it."""
    writer, commit = Writer(Database(settings), SETTINGS), Round.commit
    reviews = [scored(f"r{n}", "b", 1 + n % 5, None, 3.3, 600 + n % 4) for n in range(35)]
    write(writer, reviews[:31])

    def commit_some(current, *guards):
        if current.kind == "business":
            wire = current.script.wire
            assert wire.used[0] > kept
            wire.used[:] = kept, wire.commands["start"][kept]
        return commit(current, *guards)

    with monkeypatch.context() as patch:
        patch.setattr(Round, "commit", commit_some)
        writer.write(changes(reviews[31:]))
    reconcile(writer)
    write(writer, [Deletion("r33")])
    assert Audit(writer, repair=False).run() == []
    rated = [review.rated for review in reviews if review.review_id != "r33"]
    assert Queries(writer.database).ratings(["b"]) == recompute(rated, SETTINGS.formula)[0]
