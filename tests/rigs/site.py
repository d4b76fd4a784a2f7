"""A site of model-written reviews, and attacks on it, written straight to the store."""

import itertools
import random
from datetime import date, timedelta

from fairstars import Deletion
from fairstars.store.database import Database
from fairstars.store.writing.writer import Writer
from fairstars.versions import version
from tests.rigs.store import SETTINGS, changes, drain, scored

_ids = itertools.count()
TEXT = "The best little place in town, and the staff could not be kinder."


def day(number):
    return date(2024, 1, 1) + timedelta(number)


def review(business, stars, user, on, predicted=None, text=None):
    """`on` is a day, or None for no date."""
    made = scored(f"r{next(_ids)}", business, stars, user, predicted, None, text=text)
    if on is not None:
        made.review.created_at = (day(on) - date(1970, 1, 1)).days * 86_400 + 43_200
    return made


def honest(businesses=6, each=24, accounts="regulars", dated=True):
    """A year's reviews of `shop-0` and others, of which over half give 5 stars."""
    draw = random.Random(0)
    for shop, n in itertools.product(range(businesses), range(each)):
        user = {"regulars": f"u{n}", "first-timers": f"u{shop}-{n}", "anonymous": None}[accounts]
        [stars] = draw.choices([1, 2, 3, 4, 5], [1, 1, 2, 5, 11])
        yield review(f"shop-{shop}", stars, user, n * 360 // each if dated else None, stars)


def crowd(business, stars, count, on=400, days=1, anonymous=False):
    """Reviews from accounts that have written no other."""
    users = [None if anonymous else f"new{next(_ids)}" for _ in range(count)]
    return [review(business, stars, user, on and on + n % days) for n, user in enumerate(users)]


class Site:
    def __init__(self, client):
        self.client = client
        self.writer = Writer(Database(client.settings), SETTINGS)
        self._seconds = itertools.count(1_800_000_000)

    def write(self, *groups):
        """Each call's records are a second later than the last one's."""
        events, now = list(itertools.chain(*groups)), next(self._seconds) * 1000
        self.writer.write(
            changes(events, [version(Deletion(""), now, 0, next(_ids)) for _ in events])
        )
        drain(self.writer)

    def listed(self, limit=20):
        return [(suspect.kind, suspect.subject) for suspect in self.client.suspects(limit)]
