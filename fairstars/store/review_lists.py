"""List a business's or a user's live reviews."""

import heapq
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from fairstars.formula import NO_RESIDUAL, UNDATED
from fairstars.results import BusinessReview, Order, UserReview
from fairstars.store.database import Database
from fairstars.store.keys import row_key
from fairstars.store.layout import BUSINESS, BUSINESS_ITEM, INDEXES, REVIEW, USER, USER_ITEM
from fairstars.store.review_order import DATE_RUNS, HELPFULNESS_RUNS, by_date, by_helpfulness
from fairstars.store.runs import MemoryRuns, Runs, SortedSetRuns
from fairstars.store.scores import index_score

_EPOCH = datetime.fromtimestamp(0, UTC)


def business_reviews(
    database: Database,
    business_id: str,
    order: Order,
    stars: Collection[int],
    start: int,
    stop: int,
) -> list[BusinessReview]:
    key = row_key("business", business_id)
    ordered = by_helpfulness if order == "helpful" else by_date
    # A write between two reads can bring a review twice, or delete, move or hide it.
    keys = dict.fromkeys(ordered(_runs(database, key, order), stars, start, stop))
    states = ((row, REVIEW.one(row.state)) for row in database.rows("review", keys))
    found = [(row, state) for row, state in states if state.business == key and not state.hidden]
    users = database.rows("user", [state.user for _, state in found])
    return [
        BusinessReview(
            row.id,
            user.id or None,
            state.stars / 1000,
            USER.one(user.state).applied / 1000,
            state.helpfulness / 10_000,
            *(state.helpful_votes, state.total_votes, _time(state.written)),
        )
        for (row, state), user in zip(found, users, strict=True)
    ]


def _runs(database: Database, key: bytes, order: Order) -> Runs:
    index, floors = ("by-helpfulness", HELPFULNESS_RUNS)
    if order != "helpful":
        index, floors = "by-date", DATE_RUNS
    [row], descending = database.rows("business", [key]), order != "oldest"
    if BUSINESS.one(row.state).indexed:
        return SortedSetRuns(database, database.keys.of_row(index, key), floors, descending)
    scores = {
        item.review: index_score(item.stars, getattr(item, INDEXES[index]))
        for item in BUSINESS_ITEM.each(database.items(key, row))
        if not item.hidden
    }
    return MemoryRuns(scores, floors, descending)


def user_reviews(database: Database, user_id: str, start: int, stop: int) -> list[UserReview]:
    """The latest to be written first."""
    key = row_key("user", user_id)
    [row] = database.rows("user", [key])
    items = USER_ITEM.only(database.items(key, row), "review", "written", "hidden")
    latest = heapq.nlargest(stop, [(time, review) for review, time, hidden in items if not hidden])
    rows = database.rows("review", [review for _, review in latest[start:]])
    states = ((row, REVIEW.one(row.state)) for row in rows)
    found = [(row, state) for row, state in states if state.user == key and not state.hidden]
    businesses = database.rows("business", [state.business for _, state in found])
    return [
        UserReview(
            row.id,
            business.id,
            state.stars / 1000,
            None if state.residual == NO_RESIDUAL else (state.stars - state.residual) / 1000,
            state.helpfulness / 10_000,
            *(state.helpful_votes, state.total_votes, _time(state.written)),
        )
        for (row, state), business in zip(found, businesses, strict=True)
        if business.id  # A business's first review reaches its author's row before its own.
    ]


def _time(written: int) -> datetime | None:
    return None if written == UNDATED else _EPOCH + timedelta(milliseconds=written)
