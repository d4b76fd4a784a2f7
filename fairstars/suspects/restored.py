"""Which reviews a moderator has already looked at, and let stand."""

from fairstars.moderation import Versioned, verdict
from fairstars.store.database import Database
from fairstars.store.decisions import decisions_in, decisions_key
from fairstars.store.layout import ReviewState
from fairstars.versions import event_time, record_time


def all_decisions(database: Database) -> dict[bytes, list[Versioned]]:
    """By their subject's row key."""
    pieces = database.scan([decisions_key(database.keys)])
    return {key: decisions_in(row) for _, rows in pieces for key, row in rows.items()}


def is_restored(decisions: dict[bytes, list[Versioned]], key: bytes, review: ReviewState) -> bool:
    """Whether a live review had been published when a decision that covers it was made.

    A decision also covers what comes or is edited later, but nobody has seen that.
    """
    published = record_time(review.version) or event_time(review.version)
    since = (
        (version, decision)
        for subject in (key, review.user, review.business)
        for version, decision in decisions.get(subject, ())
        if record_time(version) >= published
    )
    _, covering = verdict(since, review.written)
    return covering > 0
