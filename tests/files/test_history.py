"""Which version wins once a file has been loaded beside live events."""

from fairstars.events import Deletion, Review
from fairstars.mapping.rows import Unpublished
from fairstars.versions import version
from offline.history import as_history


def review(stars, **dates):
    return Review("r", "b", stars, **dates)


def winner(*events):
    """The stars that are left after the events arrive in this order."""
    _, event = max(enumerate(events), key=lambda at: version(at[1], 10**12 + at[0], 0, at[0]))
    return getattr(event, "stars", None)


def loaded(*events):
    return list(as_history(events))


def test_history_never_overwrites_a_live_edit():
    assert winner(review(1), *loaded(review(5))) == 1
    assert winner(review(1, created_at=9), *loaded(review(5, created_at=9))) == 1
    assert winner(review(1, updated_at=10), *loaded(review(5, created_at=9), review(4))) == 1
    assert winner(Deletion("r"), *loaded(review(5, created_at=9))) is None


def test_history_that_is_newer_wins():
    assert winner(review(1, created_at=8), *loaded(review(5, updated_at=9))) == 5


def test_an_undated_file_that_is_edited_and_loaded_again_updates_its_reviews():
    assert winner(*loaded(review(5)), *loaded(review(2))) == 2


def test_an_undated_row_follows_the_files_earlier_row():
    others = [Review(str(n), "b", 3, created_at=99) for n in range(25_000)]
    events = loaded(review(5, created_at=9), *others, Deletion("r"))
    assert events[-1] == Deletion("r", updated_at=9, backfill=True)
    assert winner(*loaded(review(5), Deletion("r"))) is None
    assert winner(*loaded(review(5, created_at=9), review(2))) == 2


def test_only_a_newer_row_revives_a_deleted_review():
    assert winner(*loaded(review(5, created_at=9), Deletion("r"), review(5, created_at=9))) is None
    assert winner(*loaded(review(5, created_at=9), Deletion("r"), review(3, created_at=10))) == 3


def test_an_interrupted_load_can_be_repeated():
    events = loaded(review(5, created_at=9), review(2), Deletion("r"), review(4))
    assert {winner(*events[:cut], *events) for cut in range(5)} == {4}


def test_a_file_of_undated_deletes_deletes():
    assert winner(review(5, created_at=9), *loaded(Deletion("r"))) is None
    assert winner(review(5), *loaded(Deletion("r"))) is None
    assert winner(*loaded(Deletion("r")), review(4)) == 4


def test_an_undated_row_that_is_unpublished_stays_history():
    assert winner(*loaded(review(5)), *loaded(Unpublished("r"))) is None
    assert winner(*loaded(Unpublished("r")), *loaded(review(5))) == 5


def test_rows_dated_ahead_of_the_clock_keep_the_order_of_their_dates():
    assert winner(*loaded(review(5, created_at=5e9), review(2, created_at=4e9))) == 5
    assert winner(*loaded(review(5, created_at=5e9), review(2))) == 2
    assert winner(*loaded(review(5, created_at=5e9)), Deletion("r")) is None
