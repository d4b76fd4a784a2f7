"""The store's live reviews in memory, rated by the store's own kernels."""

from collections.abc import Iterator

import numpy as np

from fairstars.formula import NO_RESIDUAL, Formula
from fairstars.moderation import accepted_months
from fairstars.ratings import Rating, SiteTotals
from fairstars.store.database import Database
from fairstars.store.decisions import decisions_in, decisions_key
from fairstars.store.keys import BUCKETS
from fairstars.store.layout import BUSINESS, BUSINESS_ITEM, MONTH, REVIEW, USER
from fairstars.store.writing.arrays import KEY, blank, join, read_states, rows_of, take
from fairstars.store.writing.kernels.businesses import MONTHS, Months, rate_businesses
from fairstars.store.writing.kernels.contributions import Items
from fairstars.store.writing.kernels.users import total_users


class Snapshot:
    """`keys` and `states` have a row for each review that is neither deleted nor hidden."""

    def __init__(self, database: Database) -> None:
        parts = [_live(database, bucket) for bucket in BUCKETS]
        self.keys, self.states = (join(column) for column in zip(*parts, strict=True))
        self._accepted = [
            (key, month)
            for _, rows in database.scan([decisions_key(database.keys)])
            for key, row in rows.items()
            if key.endswith(b"b")
            for month in accepted_months(decisions_in(row))
        ]

    def totals(self) -> SiteTotals:
        stars, residuals = self.states["stars"], self.states["residual"]
        residuals = residuals[residuals != NO_RESIDUAL]
        return SiteTotals(len(stars), int(stars.sum()), len(residuals), int(residuals.sum()))

    def rate(self, formula: Formula) -> tuple[np.ndarray, np.ndarray]:
        """The businesses' keys, in order, and their states."""
        states = self.states
        order = np.lexsort((states["business"], states["user"]))
        items, users = blank(BUSINESS_ITEM, len(order)), states["user"][order]
        items["other"] = states["business"][order]
        for name in ("written", "stars", "residual", "consensus"):
            items[name] = states[name][order]

        signed = items[(users == b"").sum() :]
        authors, bounds = _groups(users[users != b""])
        totals, whole = blank(USER, len(authors)), np.ones(len(authors), bool)
        total_users(formula, totals, whole, Items(signed, bounds), Items(signed, bounds))
        signed["bias"] = totals["applied"][rows_of(bounds)]
        signed["repeat"] &= formula.one_vote

        items = take(items, items["other"].argsort())
        keys, bounds = _groups(items["other"])
        accepted = [
            at * MONTHS + month
            for key, month in self._accepted
            if (at := keys.searchsorted(key)) < len(keys) and keys[at] == key
        ]
        rated, whole = blank(BUSINESS, len(keys)), np.ones(len(keys), bool)
        new, months = Items(items, bounds), Months(blank(MONTH, len(items) + 1), 0 * bounds)
        rate_businesses(
            formula, rated, whole, new, new, months, np.array(sorted(accepted), np.int64), months
        )
        return keys, rated


def ratings(keys: np.ndarray, states: np.ndarray) -> Iterator[Rating]:
    """What `rate` gave. Each has its row's key, in hexadecimal, for an id."""
    figures = states[["reviews", "raw", "adjusted", "ranking"]].tolist()
    for key, (count, *stars) in zip(keys.tolist(), figures, strict=True):
        yield Rating(key.hex(), count, *(value / 1000 for value in stars))


def _live(database: Database, bucket: int) -> tuple[np.ndarray, np.ndarray]:
    rows = {key: row.state for key, row in database.all_rows("review", [bucket])}
    states = read_states(REVIEW, list(rows.values()))
    live = (states["business"] != b"") & ~states["hidden"]
    return np.array(list(rows), KEY)[live], take(states, live)


def _groups(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys of a sorted array, and their bounds in it."""
    distinct, starts = np.unique(keys, return_index=True)
    return distinct, np.append(starts, len(keys))
