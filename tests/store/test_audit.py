import pytest

from fairstars import Deletion, FairstarsError
from fairstars.errors import RuleMismatch
from fairstars.ratings import Rule, recompute
from fairstars.store.audit import Audit
from fairstars.store.database import Database
from fairstars.store.script import LostWrites
from fairstars.store.shelf import Shelf
from fairstars.store.writer import Span, Writer, chunk
from tests.rigs.store import RULE, scored, write

REVIEWS = [scored(f"r{n}", f"b{n % 5}", 1 + n % 4, f"u{n % 7}", 3.3) for n in range(40)]


def test_the_audit_finds_and_mends_each_kind_of_damage(writer, client):
    keys, redis = writer.keys, writer.database.redis
    write(writer, [*REVIEWS, scored("gone", "b2", 5, "u2", 1.0)])
    users, businesses = Shelf.of_users(writer.database), Shelf.of_businesses(writer.database)
    before = [(businesses, "b2", *businesses.heads(["b2"])), (users, "u2", *users.heads(["u2"]))]
    write(writer, [Deletion("gone")])

    redis.hset(keys.business("b0"), "adjusted", "4.999")
    redis.hset(keys.business("ghost"), mapping={"count": 1, "raw": 1, "adjusted": 1, "ranking": 1})
    redis.delete(keys.user("u0"))
    redis.hset(businesses.key("b1"), "b1", bytes(40) + businesses.heads(["b1"])[0][40:])
    for shelf, owner, head in before:  # as if their shards had lost the delete
        redis.hset(shelf.key(owner), owner, head)

    findings = Audit(writer, repair=True).run()
    assert {"b0", "b1", "b2", "ghost", "u0", "u2"} <= {finding.id for finding in findings}
    writer.settle()
    assert Audit(writer, repair=False).run() == []
    ratings, users = recompute(REVIEWS, RULE)
    assert ({*client.all_ratings()}, {*client.all_users()}) == (
        {*ratings.values()},
        {*users.values()},
    )


def test_a_review_that_only_a_replay_can_restore_is_reported(settings):
    writer = Writer(Database(settings), RULE)
    write(writer, [scored("r", "b", 4)])
    writer.database.redis.delete(writer.keys.shared("e", "0"), writer.keys.business("b"))
    [finding] = Audit(writer, repair=True).run()
    assert (finding.id, finding.remedy) == ("r", None)


def test_a_gap_in_the_offsets_is_noticed(writer):
    writer.write([chunk([], [], Span(0, 0, 10)), chunk([], [], Span(0, 10, 12))])
    with pytest.raises(LostWrites):
        writer.write([chunk([], [], Span(0, 13, 20))])
    assert writer.offsets([0, 1]) == {0: 12, 1: 0}


@pytest.mark.parametrize("other", [Rule("other", 3.7), Rule("test", 3.7, k=0)])
def test_a_writer_with_another_rule_is_refused(writer, other):
    with pytest.raises(RuleMismatch, match="fairstars rescore"):
        Writer(writer.database, other)


def test_state_of_a_newer_format_is_refused(settings):
    database = Database(settings)
    database.redis.set(database.keys.rule, '{"format": 2}')
    with pytest.raises(FairstarsError, match="format 2"):
        Writer(database, RULE)
