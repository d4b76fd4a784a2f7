"""Write to the store with no Kafka and no model."""

import itertools

from fairstars import Deletion, ScoredReview
from fairstars.events import Features
from fairstars.ratings import Rule
from fairstars.store.writer import chunks
from fairstars.versions import version

RULE = Rule("test", 3.7)
_offsets = itertools.count()


def scored(id, business, stars, user=None, predicted=None, helpfulness=0.5):
    features = Features(0, 0, 0, 0, 0)
    return ScoredReview(
        id, business, user, stars, predicted, None, helpfulness, 0, features, "test"
    )


def at_time(seconds):
    """A version that is newer than every earlier one of the same time."""
    return version(Deletion("", updated_at=seconds), 0, 0, next(_offsets))


def write(writer, changes):
    """Apply changes as the newest versions, and sweep."""
    written = writer.write(chunks(changes, [at_time(1) for _ in changes]))
    writer.settle()
    return written
