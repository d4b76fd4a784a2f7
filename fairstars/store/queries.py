"""Read ratings and biases. Nothing here writes, or holds Redis for more than a moment."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, get_args

from fairstars.errors import FairstarsError
from fairstars.formula import Formula
from fairstars.identities import canonical_user
from fairstars.moderation import Decision
from fairstars.ratings import Rating, UserBias
from fairstars.results import Adjustment, BusinessReview, Order, Overview, RatingMonth, UserReview
from fairstars.store import review_lists
from fairstars.store.database import Database, pages
from fairstars.store.decisions import past_decisions
from fairstars.store.explaining import Business
from fairstars.store.format_1 import Format1
from fairstars.store.keys import OwnerKind, row_key
from fairstars.store.layout import BUSINESS, PUBLIC_FIELDS
from fairstars.store.leaderboards import leaders
from fairstars.store.progress import counters
from fairstars.store.review_order import STARS
from fairstars.store.stored_settings import NotUpgraded, StoredSettings, read_settings
from fairstars.suspects.findings import Suspect
from fairstars.suspects.scan import find_suspects

MAX_DEPTH = 1000  # of a leaderboard
MAX_LIMIT = 1000
_Item = TypeVar("_Item")
Id = str | int
Stars = int | Iterable[int] | None


def _depth(limit: int, offset: int) -> int:
    if limit < 1 or offset < 0 or offset + limit > MAX_DEPTH:
        raise FairstarsError(
            f"limit must be 1 or more, offset 0 or more, and their sum at most {MAX_DEPTH}"
        )
    return offset + limit


def _span(limit: int, offset: int) -> tuple[int, int]:
    if not 1 <= limit <= MAX_LIMIT or offset < 0:
        raise FairstarsError(f"limit must be from 1 to {MAX_LIMIT}, and offset 0 or more")
    return offset, offset + limit


def _whole_stars(stars: Stars) -> set[int]:
    given = list(stars) if isinstance(stars, Iterable) else [] if stars is None else [stars]
    if any(star not in STARS for star in given):
        raise FairstarsError(f"stars must be whole numbers from 1 to 5, not {stars!r}")
    return set(map(int, given or STARS))


class Queries:
    """Every method may raise Unavailable. A leaderboard can be paged to its first 1,000 rows."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def ratings(self, business_ids: Iterable[Id]) -> dict[str, Rating]:
        """Many ratings in one round trip. A business with no live review is left out."""
        return self._public("business", business_ids, Rating)

    def rating(self, business_id: Id) -> Rating | None:
        """A business's rating, or None if it has no live review."""
        return self.ratings([business_id]).get(str(business_id))

    def users(self, user_ids: Iterable[Id]) -> dict[str, UserBias]:
        """Many biases in one round trip. A user with no live review is left out."""
        return self._public("user", user_ids, UserBias)

    def user(self, user_id: Id) -> UserBias | None:
        """A user's bias, or None if the user has no live review."""
        return self.users([user_id]).get(str(user_id))

    def _public(
        self, kind: OwnerKind, ids: Iterable[Id], answer: Callable[..., _Item]
    ) -> dict[str, _Item]:
        if isinstance(ids, str):
            raise TypeError("give a list of ids, not one string")
        names, key_of, fields = list(map(str, ids)), self._database.keys.public, PUBLIC_FIELDS[kind]
        stored = map(canonical_user, names) if kind == "user" else names
        rows = self._database.send(("HMGET", key_of(kind, name), *fields) for name in stored)
        return {
            name: answer(name, int(row[0]), *map(float, row[1:]))
            for name, row in zip(names, rows, strict=True)
            if None not in row
        }

    def all_ratings(self) -> Iterator[Rating]:
        """Every rating, once each and in no order."""
        return self._all("business", self.ratings)

    def all_users(self) -> Iterator[UserBias]:
        """Every bias, once each and in no order."""
        return self._all("user", self.users)

    def _all(
        self, kind: OwnerKind, read: Callable[[set[str]], dict[str, _Item]]
    ) -> Iterator[_Item]:
        seen: set[str] = set()
        for page in pages(self._database.ids(kind)):
            new = set(page) - seen
            seen |= new
            yield from read(new).values()

    def top(self, limit: int = 10, offset: int = 0, *, min_count: int = 1) -> list[Rating]:
        """Businesses with `min_count` reviews or more by `ranking`, best first."""
        return list(self.ratings(self._leaders("top", limit, offset, min_count)).values())

    def most_moved(self, limit: int = 10, offset: int = 0, *, min_count: int = 1) -> list[Rating]:
        """Businesses whose adjusted rating is furthest from their raw one, either way."""
        return list(self.ratings(self._leaders("moved", limit, offset, min_count)).values())

    def harshest(self, limit: int = 10, offset: int = 0) -> list[UserBias]:
        """Users with a negative bias, lowest first."""
        return list(self.users(self._leaders("harsh", limit, offset)).values())

    def most_generous(self, limit: int = 10, offset: int = 0) -> list[UserBias]:
        """Users with a positive bias, highest first."""
        return list(self.users(self._leaders("generous", limit, offset)).values())

    def _leaders(self, name: str, limit: int, offset: int, min_count: int = 1) -> list[str]:
        depth = _depth(limit, offset)
        if min_count < 0:
            raise FairstarsError("the least count must be 0 or more")
        try:
            self._stored()
        except NotUpgraded:
            if min_count > 1:
                raise
            return Format1(self._database).leaders(name, depth)[offset:]
        return leaders(self._database, name, depth, min_count)[offset:]

    def _stored(self) -> StoredSettings | None:
        """Call before reading private rows, which an upgrade may still be copying."""
        stored = read_settings(self._database)
        if stored and stored.upgrade == "copying":
            raise NotUpgraded("the store is being upgraded: only ratings and leaders can be read")
        return stored

    def _business(self, business_id: Id) -> Business:
        stored = self._stored()
        return Business(self._database, stored.formula if stored else Formula(), str(business_id))

    def star_counts(self, business_id: Id) -> list[int]:
        """How many live reviews give 1 to 5 stars. Half stars count with the star above."""
        self._stored()
        [row] = self._database.rows("business", [row_key("business", str(business_id))])
        return list(struct.unpack("<5i", BUSINESS.one(row.state).histogram))

    def business_reviews(
        self,
        business_id: Id,
        limit: int = 10,
        offset: int = 0,
        *,
        order: Order = "newest",
        stars: Stars = None,
    ) -> list[BusinessReview]:
        """A business's reviews; with `stars`, only those of that whole star or those stars."""
        if order not in get_args(Order):
            raise FairstarsError(
                f"order must be one of {', '.join(get_args(Order))}: not {order!r}"
            )
        wanted = _whole_stars(stars), *_span(limit, offset)
        self._stored()
        return review_lists.business_reviews(self._database, str(business_id), order, *wanted)

    def most_helpful(
        self, business_id: Id, limit: int = 10, offset: int = 0, *, stars: Stars = None
    ) -> list[BusinessReview]:
        """`business_reviews`, by readers' votes and predicted helpfulness."""
        return self.business_reviews(business_id, limit, offset, order="helpful", stars=stars)

    def why(self, business_id: Id, limit: int = 0, offset: int = 0) -> Adjustment | None:
        """How a business's raw mean became its adjusted rating; None if it has no live review.

        It names no user, unless `limit` asks for the reviewers whose bias moved the rating most.
        """
        _depth(limit or 1, offset)
        return self._business(business_id).why(limit, offset)

    def months(self, business_id: Id) -> list[RatingMonth]:
        """Each month in which a business has a vote, oldest first."""
        return self._business(business_id).months()

    def user_reviews(self, user_id: Id, limit: int = 10, offset: int = 0) -> list[UserReview]:
        """A user's reviews, the latest to be written first."""
        span = _span(limit, offset)
        self._stored()
        return review_lists.user_reviews(self._database, canonical_user(str(user_id)), *span)

    def decisions(self, limit: int = 10, offset: int = 0) -> list[Decision]:
        """The moderators' decisions that workers have applied, the latest first."""
        return past_decisions(self._database, *_span(limit, offset))

    def suspects(self, limit: int = 20) -> list[Suspect]:
        """What a moderator should look at, with the evidence. It reads the whole store."""
        _depth(limit, 0)
        stored = self._stored()
        return find_suspects(self._database, stored.formula if stored else Formula(), limit)

    def overview(self) -> Overview:
        """The model in use, the counts, the histogram of users' biases, and the calibration."""
        stored, totals = self._stored(), counters(self._database)
        bins = ((name.partition("bias:")[2], count) for name, count in totals.items() if count)
        return Overview(
            stored.settings.model if stored else None,
            *(totals["reviews"], totals["businesses"], totals["users"]),
            sorted((int(tenths) / 10, count) for tenths, count in bins if tenths),
            stored.formula.site_mean / 1000 if stored else None,
            stored.formula.site_residual / 1000 if stored else None,
        )
