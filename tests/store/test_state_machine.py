"""The Lua against the plain formulas, under any order of writes, deaths and late writers."""

import itertools
from dataclasses import replace

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fairstars import Deletion
from fairstars.ratings import Rule, recompute
from fairstars.store.database import Database
from fairstars.store.progress import dirty_shards
from fairstars.store.queries import Queries
from fairstars.store.script import Call
from fairstars.store.writer import Writer, chunks
from tests.rigs.store import at_time, scored

USERS = ("u", "}u{", "{u}:é")
BUSINESSES = ("b", "}", "a{b}c")
# Two long ids outgrow an owner's inline items, and one id lies within others.
REVIEW_IDS = st.sampled_from(("r", "r2", "{r3}", "r4" * 120, "r5" * 120))
REVIEWS = st.builds(
    scored,
    REVIEW_IDS,
    st.sampled_from(BUSINESSES),
    st.sampled_from((1, 2.5, 4, 4.37, 5)),
    st.sampled_from((*USERS, None)),
    st.none() | st.integers(1000, 5000).map(lambda n: n / 1000),
)
CHANGES = st.lists(
    st.tuples(REVIEWS | REVIEWS | st.builds(Deletion, REVIEW_IDS), st.integers(1, 6)),
    min_size=1,
    max_size=4,
)
RULES = st.builds(
    Rule, st.just("test"), st.just(3.7), st.sampled_from((0, 2, 0.5)), st.sampled_from((1, 2))
)


class Store(RuleBasedStateMachine):
    """A worker's steps are held as calls in flight, which may land late, twice or never."""

    names = itertools.count()

    def __init__(self, settings):
        super().__init__()
        prefix = f"{settings.redis_prefix}-{next(self.names)}"
        self.database = Database(replace(settings, redis_prefix=prefix))
        keys = self.database.keys
        self.shards = sorted({keys.shard_of(keys.user(user)) for user in USERS})
        self.batches, self.unacknowledged, self.in_flight = [], [], []

    @initialize(rule=RULES)
    def start(self, rule):
        self.writer = Writer(self.database, rule)

    def new_batch(self, changes):
        batch = [change for change, _ in changes], [at_time(time) for _, time in changes]
        self.batches.append(batch)
        return batch

    @rule(changes=CHANGES)
    def write(self, changes):
        self.writer.write(chunks(*self.new_batch(changes)))

    @precondition(lambda self: self.batches)
    @rule(data=st.data())
    def write_again(self, data):
        self.writer.write(chunks(*data.draw(st.sampled_from(self.batches))))

    @rule(changes=CHANGES)
    def begin_a_write_and_stall(self, changes):
        batch = self.new_batch(changes)
        self.unacknowledged.append(batch)
        for change, version in zip(*batch, strict=True):
            self.in_flight.append([("put_review", chunks([change], [version])[0].fields)])

    @rule(data=st.data())
    def begin_a_sweep_and_stall(self, data):
        self.hold(
            self.writer.script.run([Call(data.draw(st.sampled_from(self.shards)), "sweep", (2, 0))])
        )

    def hold(self, replies):
        for reply in replies:
            messages = [(name, fields) for name, *fields in reply.outbox]
            steps = [message for message in messages if message[0] not in ("answer", "dirty")]
            if steps:
                self.in_flight.append(steps)

    @precondition(lambda self: self.in_flight)
    @rule(data=st.data())
    def take_one_more_step(self, data):
        steps = self.in_flight.pop(data.draw(st.integers(0, len(self.in_flight) - 1)))
        self.step(steps)

    def step(self, steps):
        """One worker's messages keep their order; those of different workers do not."""
        steps.sort(key=lambda message: message[0] in ("forget_places", "swept"))
        (name, fields), *later = steps
        self.hold(self.writer.script.run(self.writer.script.calls(name, [fields])))
        if later:
            self.in_flight.append(later)

    @rule()
    def everything_settles(self):
        while self.unacknowledged:
            self.writer.write(chunks(*self.unacknowledged.pop()))
        while dirty_shards(self.database, self.shards):
            self.writer.sweep(self.shards)

        newest = {}
        events = (pair for batch in self.batches for pair in zip(batch[1], batch[0], strict=True))
        for _, change in sorted(events, key=lambda pair: pair[0]):
            newest[change.review_id] = change
        live = [change for change in newest.values() if not isinstance(change, Deletion)]
        queries = Queries(self.database)
        found = queries.ratings(BUSINESSES), queries.users(USERS)
        assert found == recompute(live, self.writer.script.rule)

    def teardown(self):
        if hasattr(self, "writer"):
            self.everything_settles()
            while self.in_flight:
                self.step(self.in_flight.pop())
            self.everything_settles()
        self.database.close()


def test_ratings_equal_a_recomputation_whatever_happens(anywhere):
    options = hypothesis.settings(
        derandomize=True,
        max_examples=60,
        stateful_step_count=30,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(lambda: Store(anywhere), settings=options)
