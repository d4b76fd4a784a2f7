"""The benchmark's strongest peer must do its whole job, or its speed means nothing."""

import pytest

from benchmarks.peers.store import Store
from benchmarks.verifying import WrongResult, check_peer
from tests.rigs.reviews import live, reviews, starter


def test_the_peers_store_counts_a_redelivered_review_once(settings):
    given = live(reviews(1200))
    scored, store = starter().score(given), Store(settings)
    store.add(scored[:700] + scored[600:700])
    store.sweep()
    store.add(scored[300:])
    with pytest.raises(WrongResult):
        check_peer(settings, given, scored)
    while store.sweep():
        pass
    check_peer(settings, given, scored)
    store.add(scored)
    check_peer(settings, given, scored)
