"""The store equals a recomputation: after random histories, and at every step of known races."""

import itertools
from datetime import date

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test

from fairstars import Deletion
from fairstars.formula import Formula
from fairstars.moderation import Decision
from fairstars.store.session import Session
from fairstars.store.writing import businesses, frames, owners, rounds
from fairstars.store.writing.kernels.compiling import KERNELS, signature
from tests.rigs.stalling import gated_send
from tests.rigs.store import scored
from tests.rigs.store_machine import BUSINESSES, USERS, Store

(U, V, _), (A, B, C) = USERS, BUSINESSES
FORMULA = Formula(k=0.0, min_businesses=1)
BEFORE = [scored("r", A, 4, U, 4.1), scored("r2", B, 3, U, 3.2), scored("r3", B, 5, V, 4.9)]
MOVED = scored("r", C, 1, V, 1.4, 601)
WINDOW = {"business_id": C, "first_day": date(2020, 1, 1), "last_day": date(2020, 1, 31)}
# What one worker has in hand, and what another then writes.
RACES = {
    "a new review and its delete": ([scored("new", C, 2, V, 2.3)], [Deletion("new")]),
    "a move and a move back": ([MOVED], [BEFORE[0]]),
    "a delete and a revival": ([Deletion("r3")], [BEFORE[2]]),
    "a second review of one business": ([scored("new", A, 4, U, 4.15, 601)], []),
    "two changes of one bias": ([scored("new", C, 2, U, 2.6)], [scored("r2", B, 3, U, 2.5)]),
    "a review and a hidden window": ([scored("new", C, 2, V, 2.3)], [Decision("hide", **WINDOW)]),
    "hiding and restoring": ([Decision("hide", user_id=U)], [Decision("restore", user_id=U)]),
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(Session, "send", gated_send)
    # A few reviews are then enough to outgrow a row, to need an index, to fill a call,
    # and to fill a buffer.
    monkeypatch.setattr(owners, "MOST_INLINE_ITEMS", 2)
    monkeypatch.setattr(businesses, "MOST_UNINDEXED", 4)
    monkeypatch.setattr(rounds, "MESSAGES_A_CALL", 3)
    monkeypatch.setattr(frames, "_LEAST_BYTES", 64)
    monkeypatch.setattr(rounds, "_COMMAND_BYTES", 1)
    yield
    # Any other would be compiled while reviews wait.
    assert all(each.signatures in ([], [signature(each)]) for each in KERNELS)


def test_ratings_equal_a_recomputation_whatever_happens(anywhere):
    options = hypothesis.settings(
        derandomize=True,
        max_examples=20,
        stateful_step_count=30,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(lambda: Store(anywhere), settings=options)


def timed(events, time):
    return [(event, time) for event in events]


def filled(settings):
    store = Store(settings)
    store.start(FORMULA)
    store.write(0, timed(BEFORE, 1))
    store.everything_settles()
    return store


@pytest.mark.parametrize("wakes", [True, False], ids=["wakes late", "dies"])
@pytest.mark.parametrize("race", RACES)
def test_a_worker_stalls_before_each_of_its_round_trips(anywhere, race, wakes):
    ours, theirs = RACES[race]
    for steps in itertools.count(1):
        store = filled(anywhere)
        store.begin_a_write_and_stall(0, timed(ours, 2), steps)
        stalled = bool(store.stalled)
        if stalled and not wakes:
            store.die(0, landing=0)
        store.write(1, timed(theirs, 3))
        store.teardown(audit=False)
        if not stalled:
            break
    assert steps > (8 if store.database.is_cluster else 7)


@pytest.mark.parametrize("later", [Deletion("r2"), scored("r2", B, 3, U, 2.5)])
def test_a_sweep_stalls_before_each_of_its_round_trips(anywhere, later):
    for steps in itertools.count(1):
        store = filled(anywhere)
        store.write(0, [(scored("new", C, 2, U, 2.6), 2)])
        store.begin_a_sweep_and_stall(steps)
        stalled = bool(store.stalled)
        store.write(1, [(later, 3)])
        store.teardown(audit=False)
        if not stalled:
            break
    # On one server, the public hashes take no round trip of their own.
    assert steps > (6 if store.database.is_cluster else 5)


@pytest.mark.parametrize("anywhere", ["cluster"], indirect=True)
@pytest.mark.parametrize("primary", range(3))
@pytest.mark.parametrize("replay_first", [True, False])
def test_one_primary_loses_removals_and_sweeps(anywhere, primary, replay_first):
    store = filled(anywhere)
    store.a_primary_is_backed_up(primary, empty=False)
    store.write(1, timed([MOVED, Deletion("r3"), scored("new", A, 5, U, 4.4)], 2))
    store.everything_settles()
    store.the_primary_restarts_from_its_backup(replay_first)
    store.teardown()


@pytest.mark.parametrize("anywhere", ["cluster"], indirect=True)
@pytest.mark.parametrize("primary", range(3))
def test_one_primary_loses_a_repair_that_changed_only_stamps(anywhere, primary):
    store = filled(anywhere)
    store.a_primary_is_backed_up(primary, empty=False)
    store.a_review_is_repaired("r")
    store.a_review_is_repaired("r2")
    store.the_primary_restarts_from_its_backup(replay_first=True)
    store.write(1, timed([scored("new", C, 2, U, 2.9)], 2))
    store.teardown()
