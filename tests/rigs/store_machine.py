"""A store under any order of writes, deaths, late writers and losses, beside the plain formula."""

import itertools
from collections import Counter
from dataclasses import replace
from datetime import date
from functools import partial

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
)

from fairstars import Deletion
from fairstars.formula import NO_RESIDUAL, Formula
from fairstars.moderation import Decision
from fairstars.ratings import RatingSettings, recompute, site_totals
from fairstars.store import progress
from fairstars.store.database import Database
from fairstars.store.keys import bucket_of, row_key
from fairstars.store.queries import Queries
from fairstars.store.writing.audit import Audit, reconcile
from fairstars.store.writing.findings import Finding, repair_findings
from fairstars.store.writing.offsets import LostWrites, Span
from fairstars.store.writing.recompute import recalibrate
from fairstars.store.writing.sweep import drain_businesses, drain_users, settle
from fairstars.store.writing.writer import Writer
from tests.rigs.stalling import Stalled
from tests.rigs.store import Scored, assert_leaders, at_time, changes, scored

USERS = ("u", "}u{", "{u}:é")
BUSINESSES = ("b", "}", "a{b}c")
BUCKETS = {
    kind: sorted({bucket_of(row_key(kind, id)) for id in ids})
    for kind, ids in (("user", USERS), ("business", BUSINESSES))
}
MONTHS = {None: None, 600: "2020-01", 601: "2020-02", 640: "2023-05"}
NEVER = 2**62

REVIEW_IDS = st.sampled_from(("r", "r2", "{r3}", "r4" * 120, "r5", "r6", "r7"))
REVIEWS = st.builds(
    scored,
    REVIEW_IDS,
    st.sampled_from((BUSINESSES[0], *BUSINESSES)),
    st.sampled_from((1, 2.5, 4, 4.37, 5)),
    st.sampled_from((USERS[0], *USERS, None)),
    st.none() | st.integers(1000, 5000).map(lambda n: n / 1000),
    st.sampled_from(list(MONTHS)),
    consensus=st.sampled_from((0, 0.25, -0.1)),
)
VERBS = st.sampled_from(("hide", "restore"))
DECISIONS = (
    st.builds(Decision, VERBS, review_id=REVIEW_IDS)
    | st.builds(Decision, VERBS, user_id=st.sampled_from(USERS))
    | st.builds(
        Decision,
        VERBS,
        business_id=st.sampled_from(BUSINESSES),
        first_day=st.just(date(2020, 1, 1)),
        last_day=st.sampled_from((date(2020, 1, 31), date(2020, 12, 31))),
    )
)
KINDS = (REVIEWS,) * 5 + (st.builds(Deletion, REVIEW_IDS), DECISIONS)
EVENTS = st.lists(
    st.tuples(st.sampled_from(KINDS).flatmap(lambda kind: kind), st.integers(1, 6)),
    min_size=1,
    max_size=5,
)
FORMULAS = st.builds(
    Formula()._replace,
    k=st.sampled_from((0.0, 2.0)),
    min_reviews=st.sampled_from((1, 2)),
    min_businesses=st.sampled_from((1, 2)),
    one_vote=st.sampled_from((True, True, False)),
)
PARTITIONS = st.sampled_from((0, 1))


def live_reviews(events):
    """From (event, version), as a person would work it out."""
    ordered = [event for event, _ in sorted(events, key=lambda pair: pair[1])]
    newest = {e.review_id: e for e in ordered if not isinstance(e, Decision)}

    def is_hidden(review):
        day = review.created_at and date.fromtimestamp(review.created_at)
        verbs = [
            d.action
            for d in ordered
            if isinstance(d, Decision)
            if d.review_id == review.review_id
            or (d.user_id and d.user_id == review.user_id)
            or (d.business_id == review.business_id and day and d.first_day <= day <= d.last_day)
        ]
        return verbs[-1:] == ["hide"]

    return [e for e in newest.values() if isinstance(e, Scored) and not is_hidden(e.review)]


class Store(RuleBasedStateMachine):
    """Workers read two partitions. Any may stall between round trips, and wake late or never."""

    names = itertools.count()

    def __init__(self, settings):
        super().__init__()
        prefix = f"{settings.redis_prefix}-{next(self.names)}"
        self.database = Database(replace(settings, redis_prefix=prefix))
        self.logs, self.acknowledged = ([], []), [0, 0]
        self.stalled, self.backup, self.feed = [], None, {}

    @initialize(formula=FORMULAS)
    def start(self, formula):
        self.writer = Writer(self.database, RatingSettings("test", formula))

    def delivery(self, partition):
        """A function that stores all that a partition's workers have not acknowledged."""
        start, log = self.acknowledged[partition], self.logs[partition]
        batch = changes([event for event, _ in log[start:]], [at for _, at in log[start:]])
        span = Span(partition, start, len(log))
        return lambda: self.writer.write(batch, [span])

    def catch_up(self, partition):
        try:
            self.delivery(partition)()
        except LostWrites:
            self.acknowledged[partition] = self.writer.offsets.stored([partition])[partition]
            self.delivery(partition)()
        self.acknowledged[partition] = len(self.logs[partition])

    def publish(self, partition, events):
        self.logs[partition].extend((event, at_time(time)) for event, time in events)

    def announce(self, batches):
        for figures in batches:
            self.feed.update(zip(figures.ids, figures.after["adjusted"] / 1000, strict=True))

    @rule(partition=PARTITIONS, events=EVENTS)
    def write(self, partition, events):
        self.publish(partition, events)
        self.catch_up(partition)

    @rule(partition=PARTITIONS, back=st.integers(1, 8))
    def write_again(self, partition, back):
        self.acknowledged[partition] = max(0, self.acknowledged[partition] - back)
        self.catch_up(partition)

    def stall(self, work, steps):
        self.stalled.append(Stalled(work))
        self.advance(self.stalled[-1], steps)

    def advance(self, worker, steps):
        for _ in range(steps):
            if not worker.finished:
                worker.step()
        if worker.finished:
            self.stalled.remove(worker)

    @rule(partition=PARTITIONS, events=EVENTS, steps=st.integers(1, 10))
    def begin_a_write_and_stall(self, partition, events, steps):
        self.publish(partition, events)
        self.stall(self.delivery(partition), steps)

    @rule(steps=st.integers(1, 7))
    def begin_a_sweep_and_stall(self, steps):
        self.stall(lambda: drain_users(self.writer, BUCKETS["user"], NEVER), steps)

    @rule(steps=st.integers(1, 4))
    def begin_announcing_and_stall(self, steps):
        due = BUCKETS["business"], NEVER
        self.stall(lambda: drain_businesses(self.writer, *due, self.announce), steps)

    @precondition(lambda self: self.stalled)
    @rule(number=st.integers(0, 3), steps=st.integers(1, 4))
    def wake_for_a_while(self, number, steps):
        self.advance(self.stalled[number % len(self.stalled)], steps)

    @precondition(lambda self: self.stalled)
    @rule(number=st.integers(0, 3), landing=st.integers(0, 2))
    def die(self, number, landing):
        self.stalled.pop(number % len(self.stalled)).die(landing)

    @rule()
    def refit_the_calibration(self):
        recalibrate(self.writer)

    @rule(id=REVIEW_IDS)
    def a_review_is_repaired(self, id):
        key = row_key("review", id)
        self.writer.run(
            "repair", partial(repair_findings, [Finding("review", id, "", True, key, key)])
        )

    def keys_on(self, node):
        return list(node.scan_iter(f"{self.database.keys.prefix}:*", 10_000))

    def dump(self, node):
        pipeline, keys = node.pipeline(transaction=False), self.keys_on(node)
        for key in keys:
            pipeline.dump(key)
        return dict(zip(keys, pipeline.execute(), strict=True))

    def restore(self, node, dumps):
        pipeline = node.pipeline(transaction=False)
        for key in self.keys_on(node):
            pipeline.unlink(key)
        for key, value in dumps.items():
            pipeline.restore(key, 0, value)
        pipeline.execute()

    @rule(number=st.integers(0, 2), empty=st.sampled_from((False, False, True)))
    def a_primary_is_backed_up(self, number, empty):
        nodes = sorted(self.database.primaries(), key=repr)
        node = nodes[number % len(nodes)]
        self.backup = node, {} if empty else self.dump(node)

    @precondition(lambda self: self.backup)
    @rule(replay_first=st.booleans())
    def the_primary_restarts_from_its_backup(self, replay_first):
        while self.stalled:
            self.stalled.pop().die()
        self.restore(*self.backup)
        self.backup = None
        for partition in (0, 1) if replay_first else ():
            self.catch_up(partition)
        self.writer.look_again()
        reconcile(self.writer)

    @rule()
    def everything_settles(self):
        for partition in (0, 1):
            self.catch_up(partition)
        settle(self.writer, self.announce)
        if not any(worker.has_published for worker in self.stalled):
            self.check(live_reviews([*self.logs[0], *self.logs[1]]))

    def check(self, live):
        queries, formula = Queries(self.database), self.writer.stored.formula
        rated = [review.rated for review in live]
        ratings, users = recompute(rated, formula)
        assert (queries.ratings(BUSINESSES), queries.users(USERS)) == (ratings, users)
        assert_leaders(queries, ratings, users)

        overview = queries.overview()
        assert progress.site_totals(self.database) == site_totals(rated)
        assert (overview.businesses, overview.users) == (len(ratings), len(users))
        tenths = Counter((round(u.bias * 1000) + 50) // 100 for u in users.values() if u.count)
        assert overview.bias_histogram == sorted((n / 10, count) for n, count in tenths.items())
        assert sum(u.count for u in users.values()) == sum(
            r.user_id is not None and r.residual != NO_RESIDUAL for r in rated
        )
        for business, rating in ratings.items():
            theirs = [review for review in live if review.review.business_id == business]
            self.check_business(queries, rating, theirs, formula)
        if not self.stalled:
            announced = {id: adjusted for id, adjusted in self.feed.items() if adjusted}
            assert announced == {id: rating.adjusted for id, rating in ratings.items()}

    def check_business(self, queries, rating, reviews, formula):
        id = rating.business_id
        assert {r.review_id for r in queries.most_helpful(id)} == {r.review_id for r in reviews}
        stars = Counter(int(review.review.stars + 0.5) for review in reviews)
        assert queries.star_counts(id) == [stars[star] for star in range(1, 6)]

        def voter(review):
            return (formula.one_vote and review.review.user_id) or (review.review_id,)

        votes = {voter(r): r.month for r in sorted(reviews, key=lambda r: r.month or 0)}
        months = queries.months(id)
        assert {m.month: m.votes for m in months} == Counter(map(MONTHS.get, votes.values()))
        mean = sum(m.mean * m.weight for m in months) / sum(m.weight for m in months)
        assert mean == pytest.approx(rating.adjusted, abs=0.004)
        why = queries.why(id)
        assert rating.raw + sum(step.effect for step in why.steps) == pytest.approx(rating.adjusted)

    def teardown(self, audit=True):
        if hasattr(self, "writer"):
            self.everything_settles()
            while self.stalled:
                self.advance(self.stalled[-1], 1000)
            self.everything_settles()
            assert not audit or Audit(self.writer, repair=False, after_loss=True).run() == []
        for node in self.database.primaries():
            self.restore(node, {})
        self.database.close()
