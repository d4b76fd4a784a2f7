"""Read ratings and biases. Nothing here writes, or holds Redis for more than a moment."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeVar

from fairstars.answers import Adjustment, BusinessReview, Influence, Overview, UserReview
from fairstars.errors import FairstarsError
from fairstars.ratings import Rating, UserBias
from fairstars.store.database import Database, pages
from fairstars.store.layout import NONE, BusinessTotals, Edge, Entry
from fairstars.store.rules import read_rule
from fairstars.store.shelf import Shelf

# The boards in lua/summary.lua keep more than this.
MAX_DEPTH = 1000
_Item = TypeVar("_Item")
Id = str | int


def _depth(limit: int, offset: int) -> int:
    if limit < 1 or offset < 0 or offset + limit > MAX_DEPTH:
        raise FairstarsError(
            f"limit must be 1 or more, offset 0 or more, and their sum at most {MAX_DEPTH}"
        )
    return offset + limit


class Queries:
    """Every method may raise Unavailable. A list can be paged to its first 1,000 rows."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._users, self._businesses = Shelf.of_users(database), Shelf.of_businesses(database)

    def ratings(self, business_ids: Iterable[Id]) -> dict[str, Rating]:
        """Many ratings in one round trip. A business with no live review is left out."""
        fields = ("count", "raw", "adjusted", "ranking")
        return self._public(business_ids, self._database.keys.business, fields, Rating)

    def rating(self, business_id: Id) -> Rating | None:
        """A business's rating, or None if it has no live review."""
        return self.ratings([business_id]).get(str(business_id))

    def users(self, user_ids: Iterable[Id]) -> dict[str, UserBias]:
        """Many biases in one round trip. A user with no live review is left out."""
        return self._public(user_ids, self._database.keys.user, ("count", "bias"), UserBias)

    def user(self, user_id: Id) -> UserBias | None:
        """A user's bias, or None if the user has no live review."""
        return self.users([user_id]).get(str(user_id))

    def _public(
        self,
        ids: Iterable[Id],
        key_of: Callable[[str], str],
        fields: tuple[str, ...],
        kind: Callable[..., _Item],
    ) -> dict[str, _Item]:
        if isinstance(ids, str):
            raise TypeError("give a list of ids, not one string")
        names = list(map(str, ids))
        rows = self._database.send(("HMGET", key_of(name), *fields) for name in names)
        return {
            name: kind(name, int(row[0]), *map(float, row[1:]))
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
        self, kind: Literal["business", "user"], read: Callable[[set[str]], dict[str, _Item]]
    ) -> Iterator[_Item]:
        seen: set[str] = set()
        for page in pages(self._database.ids(kind)):
            new = set(page) - seen
            seen |= new
            yield from read(new).values()

    def top(self, limit: int = 10, offset: int = 0) -> list[Rating]:
        """Businesses by `ranking`, best first."""
        return list(self.ratings(self._board("top", limit, offset)).values())

    def most_moved(self, limit: int = 10, offset: int = 0) -> list[Rating]:
        """Businesses whose adjusted rating is furthest from their raw one, either way."""
        return list(self.ratings(self._board("moved", limit, offset)).values())

    def harshest(self, limit: int = 10, offset: int = 0) -> list[UserBias]:
        """Users with a negative bias, lowest first."""
        return list(self.users(self._board("harsh", limit, offset)).values())

    def most_generous(self, limit: int = 10, offset: int = 0) -> list[UserBias]:
        """Users with a positive bias, highest first."""
        return list(self.users(self._board("generous", limit, offset)).values())

    def _board(self, name: str, limit: int, offset: int) -> list[str]:
        depth, keys = _depth(limit, offset), self._database.keys
        boards = [keys.board(shard, name) for shard in keys.shards]
        lowest = 0.0
        if len(boards) > depth:
            # Only the shards with the best leaders can have a member within `depth`.
            heads = self._database.send(("ZREVRANGE", key, 0, 0, "WITHSCORES") for key in boards)
            led = ((float(head[1]), key) for head, key in zip(heads, boards, strict=True) if head)
            best = heapq.nlargest(depth, led)
            boards, lowest = [key for _, key in best], best[-1][0] if len(best) == depth else 0
        found = self._database.send(
            ("ZREVRANGEBYSCORE", key, "+inf", lowest, "WITHSCORES", "LIMIT", 0, depth)
            for key in boards
        )
        members = ((float(row[i + 1]), row[i]) for row in found for i in range(0, len(row), 2))
        return [member.decode() for _, member in heapq.nlargest(depth, members)[offset:]]

    def star_counts(self, business_id: Id) -> list[int]:
        """How many live reviews give 1 to 5 stars. Half stars count with the star above."""
        [totals] = self._businesses.heads([str(business_id)])
        return BusinessTotals.read(totals).histogram if totals else [0] * 5

    def most_helpful(
        self, business_id: Id, limit: int = 10, offset: int = 0
    ) -> list[BusinessReview]:
        """A business's reviews, by predicted helpfulness."""
        depth = _depth(limit, offset)
        reviews = self._businesses.items_of(str(business_id)).items()
        best = heapq.nlargest(depth, reviews, key=lambda row: (row[1][17:19], row[0]))[offset:]
        return [
            BusinessReview(
                id.decode(), e.user_id or None, e.stars / 1000, e.bias / 1000, e.helpfulness / 10000
            )
            for id, e in ((id, Edge.read(packed)) for id, packed in best)
        ]

    def why(self, business_id: Id, limit: int = 10, offset: int = 0) -> Adjustment | None:
        """The reviewers whose bias moved a business's rating most; None if it has no review."""
        depth = _depth(limit, offset)
        reviews = self._businesses.items_of(str(business_id)).items()
        # An edge ends with its bias, helpfulness and author.
        counts = Counter((packed[19:], packed[15:17]) for _, packed in reviews)
        rating, count = self.rating(business_id), counts.total()
        if rating is None or not count:
            return None
        rows = [(u, n, int.from_bytes(bias, signed=True) / 1000) for (u, bias), n in counts.items()]
        biased = (row for row in rows if row[2])
        most = heapq.nlargest(depth, biased, key=lambda row: (abs(row[1] * row[2]), row[0]))[
            offset:
        ]
        others = sum(n * bias for _, n, bias in most) - sum(n * bias for _, n, bias in rows)
        reviewers = [
            Influence(user.decode(), n, bias, round(-n * bias / count, 6)) for user, n, bias in most
        ]
        return Adjustment(rating, reviewers, round(others / count, 6) + 0.0)

    def user_reviews(self, user_id: Id, limit: int = 10, offset: int = 0) -> list[UserReview]:
        """A user's reviews, the latest to be scored first."""
        depth = _depth(limit, offset)
        reviews = self._users.items_of(str(user_id)).items()
        latest = heapq.nlargest(depth, reviews, key=lambda row: (row[1][:6], row[0]))[offset:]
        return [
            UserReview(
                id.decode(),
                entry.business_id,
                entry.stars / 1000,
                None if entry.residual == NONE else (entry.stars - entry.residual) / 1000,
                entry.helpfulness / 10000,
            )
            for id, entry in ((id, Entry.read(packed)) for id, packed in latest)
        ]

    def overview(self) -> Overview:
        """The model in use, the counts, and the histogram of users' biases."""
        keys = self._database.keys
        totals: Counter[Any] = Counter()
        for summary in self._database.send(("HGETALL", keys.summary(s)) for s in keys.shards):
            totals.update({name: int(n) for name, n in summary.items() if b":" not in name})
        bins = sorted(
            (int(name) / 10, n) for name, n in totals.items() if name[-1:].isdigit() and n
        )
        stored = read_rule(self._database)
        counts = totals[b"reviews"], totals[b"businesses"], totals[b"users"]
        return Overview(stored.rule.model if stored else None, *counts, bins)
