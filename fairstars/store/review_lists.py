"""List a business's or a user's live reviews."""

import heapq

from fairstars.answers import BusinessReview, UserReview
from fairstars.formula import NO_RESIDUAL
from fairstars.store.database import Database
from fairstars.store.keys import row_key
from fairstars.store.layout import BUSINESS, BUSINESS_ITEM, INDEXES, REVIEW, USER, USER_ITEM, Row
from fairstars.store.scores import STAR


def business_reviews(
    database: Database, business_id: str, index: str, limit: int, offset: int
) -> list[BusinessReview]:
    """In the order of one of INDEXES, greatest first."""
    key = row_key("business", business_id)
    [row] = database.rows("business", [key])
    keys = _ordered(database, key, row, index, offset + limit)[offset:]
    rows = database.rows("review", keys)
    # A review may have been deleted or moved since the business was read.
    found = [(row, head) for row in rows if (head := REVIEW.one(row.head)).business == key]
    users = database.rows("user", [head.user for _, head in found])
    return [
        BusinessReview(
            row.id,
            user.id or None,
            head.stars / 1000,
            USER.one(user.head).applied / 1000,
            head.helpfulness / 10_000,
        )
        for (row, head), user in zip(found, users, strict=True)
    ]


def _ordered(database: Database, key: bytes, row: Row, index: str, depth: int) -> list[bytes]:
    if BUSINESS.one(row.head).indexed:
        name, page = database.keys.of_row(index, key), ("WITHSCORES", "LIMIT", 0, depth)
        replies = database.send(
            ("ZREVRANGEBYSCORE", name, (star + 1) * STAR - 1, star * STAR, *page)
            for star in range(1, 6)
        )
        pairs = (pair for reply in replies for pair in zip(reply[::2], reply[1::2], strict=True))
        scored = [(int(float(score)) % STAR, review) for review, score in pairs]
    else:
        items = BUSINESS_ITEM.each(database.items(key, row))
        scored = [(getattr(item, INDEXES[index]), item.review) for item in items if not item.hidden]
    return [review for _, review in heapq.nlargest(depth, scored)]


def user_reviews(database: Database, user_id: str, limit: int, offset: int) -> list[UserReview]:
    """The latest to be written first."""
    key = row_key("user", user_id)
    [row] = database.rows("user", [key])
    items = [item for item in USER_ITEM.each(database.items(key, row)) if not item.hidden]
    latest = heapq.nlargest(offset + limit, items, key=lambda i: (i.written, i.review))[offset:]
    reviews = database.rows("review", [item.review for item in latest])
    businesses = database.rows("business", [item.other for item in latest])
    return [
        UserReview(
            review.id,
            business.id,
            item.stars / 1000,
            None if item.residual == NO_RESIDUAL else (item.stars - item.residual) / 1000,
            REVIEW.one(review.head).helpfulness / 10_000,
        )
        for item, review, business in zip(latest, reviews, businesses, strict=True)
    ]
