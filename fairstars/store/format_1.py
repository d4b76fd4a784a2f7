"""Read and remove Redis state of format 1, which release 0.1 wrote.

A shard was a Cluster slot, or `0` on one server. Each had a hash of review records (r), of users
(u) and of businesses (e). An owner's field held its totals and then its items, unless those had a
hash of their own.
"""

import functools
import heapq
import itertools
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from fairstars.formula import NO_RESIDUAL
from fairstars.identities import canonical_user
from fairstars.store.connection import redis_errors
from fairstars.store.database import PAGE, Database, pages
from fairstars.store.keys import OwnerKind

STARTER_MODEL = "7a0a0ca978f7"
_TABLES = {"user": ("u", 25), "business": ("e", 40)}  # each with the size of its totals
_SHARDS_A_PAGE = 256

Cursor = tuple[int, int]  # a shard's position, and an HSCAN cursor in it


class _Rule(Struct):
    model: str


class Rules(Struct):
    """The key `rule`."""

    sharded: bool
    generation: int
    rule: _Rule
    earlier: dict[int, _Rule] = {}
    replaying: bool = False


class OldReview(NamedTuple):
    """A deleted one has no business. Stars are thousandths, and helpfulness ten-thousandths."""

    review_id: str
    version: bytes
    generation: int
    user_id: str
    business_id: str
    stars: int = 0
    residual: int = 0
    helpfulness: int = 0


@functools.cache
def _tags() -> list[str]:
    """For each Cluster slot, the first number that hashes to it."""
    tags: dict[int, str] = {}
    for number in map(str, itertools.count()):
        tags.setdefault(key_slot(number.encode()), number)
        if len(tags) == REDIS_CLUSTER_HASH_SLOTS:
            break
    return [tags[slot] for slot in range(REDIS_CLUSTER_HASH_SLOTS)]


class Format1:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._shards = _tags() if database.is_cluster else ["0"]

    def _key(self, name: str, shard: str) -> str:
        return f"{self._database.keys.prefix}:{name}:{{{shard}}}"

    def offsets(self) -> dict[str, int]:
        """The workers' offsets that every primary had, by their field."""
        probes = self._database.send(
            ("HGETALL", self._key("summary", s)) for s in self._shards[::256]
        )
        fields = [field for field in probes[0] if field.startswith(b"offset:workers:")]
        return {
            field.decode(): min(int(probe.get(field, 0)) for probe in probes) for field in fields
        }

    def leaders(self, name: str, depth: int) -> list[str]:
        """The best of a leaderboard, which goes with the public hashes until those are replaced."""
        keys = (self._key("board", shard) + name for shard in self._shards)
        found = self._database.send(("ZREVRANGE", key, 0, depth - 1, "WITHSCORES") for key in keys)
        members = ((float(row[i + 1]), row[i]) for row in found for i in range(0, len(row), 2))
        return [member.decode() for _, member in heapq.nlargest(depth, members)]

    def reviews(self, start: Cursor) -> Iterator[tuple[list[OldReview], Cursor]]:
        """Batches, each with the cursor from which to go on after it."""
        database, (shard, cursor) = self._database, start
        while shard < len(self._shards):
            keys = [self._key("r", each) for each in self._shards[shard:][:_SHARDS_A_PAGE]]
            asked = zip(keys, itertools.chain([cursor], itertools.repeat(0)), strict=False)
            records: dict[bytes, bytes] = {}
            replies = database.send(("HSCAN", key, at, "COUNT", 2 * PAGE) for key, at in asked)
            for cursor, found in replies:
                records |= found
                if cursor:
                    break
                shard += 1
            yield self._reviews(records), (shard, cursor)

    def _reviews(self, records: dict[bytes, bytes]) -> list[OldReview]:
        reviews, revisions = [], []
        for id, record in records.items():
            version, generation, revision, size = struct.unpack_from(">21sH6sH", record)
            user, rest = record[31 : 31 + size], record[31 + size :]
            business = rest[2 : 2 + int.from_bytes(rest[:2])]
            reviews.append(
                OldReview(id.decode(), version, generation, user.decode(), business.decode())
            )
            revisions.append(revision)
        entries = self._items("user", [(r.user_id, r.review_id) for r in reviews if r.user_id])
        unsigned = (r for r in reviews if r.business_id and r.review_id not in entries)
        edges = self._items("business", [(r.business_id, r.review_id) for r in unsigned])
        return [
            _with_scores(
                review, revision, entries.get(review.review_id), edges.get(review.review_id)
            )
            for review, revision in zip(reviews, revisions, strict=True)
        ]

    def _items(self, kind: OwnerKind, places: Sequence[tuple[str, str]]) -> dict[str, bytes]:
        """The item of each (owner, review id) that has one, by review id."""
        database, (table, totals) = self._database, _TABLES[kind]
        wanted = defaultdict(list)
        for owner, id in places:
            wanted[owner].append(id)
        slots = (key_slot(database.keys.public(kind, owner).encode()) for owner in wanted)
        keys = [self._key(table, self._shards[slot % len(self._shards)]) for slot in slots]
        heads = database.send(("HGET", key, owner) for key, owner in zip(keys, wanted, strict=True))
        found, apart = dict[str, bytes | None](), []
        for key, (owner, ids), head in zip(keys, wanted.items(), heads, strict=True):
            if head and len(head) == totals:
                apart += [(key + owner, page) for page in pages(ids)]
            elif head:
                inline = dict(_inline_items(head[totals:]))
                found.update((id, inline.get(id)) for id in ids)
        replies = database.send(("HMGET", key, *ids) for key, ids in apart)
        for (_, ids), items in zip(apart, replies, strict=True):
            found.update(zip(ids, items, strict=True))
        return {id: item for id, item in found.items() if item}

    def remove(self) -> Iterator[int]:
        """Remove, page by page, every private key and the hashes that an address names."""
        database, prefix = self._database, self._database.keys.prefix
        names = "r|u|e|dirty|sweeps|board|summary|removed"
        ours = re.compile(rf"{re.escape(prefix)}:(({names}):{{\d+}}|primaries$)".encode())
        with redis_errors(database.settings):
            for page in pages(database.redis.scan_iter(match=f"{prefix}:*", count=PAGE)):
                yield sum(database.send(("UNLINK", key) for key in page if ours.match(key)))
        for page in pages(database.ids("user")):
            addresses = (id for id in page if canonical_user(id) != id)
            yield sum(database.send(("DEL", database.keys.public("user", id)) for id in addresses))


def _inline_items(packed: bytes) -> Iterable[tuple[str, bytes]]:
    at = 0
    while at < len(packed):
        size, length = struct.unpack_from(">HH", packed, at)
        yield packed[at + 4 : at + 4 + length].decode(), packed[at + 4 + length : at + size]
        at += max(size, 4)


def _with_scores(
    review: OldReview, revision: bytes, entry: bytes | None, edge: bytes | None
) -> OldReview:
    """On a Cluster, a worker may have died between a record and its items.

    That event was not acknowledged. As generation 0, the review gives way when it comes again.
    """
    if entry:
        item, (stars, residual, helpfulness) = entry, struct.unpack_from(">HhH", entry, 6)
    elif edge:
        item, residual, (stars, _, helpfulness) = (
            edge,
            NO_RESIDUAL,
            struct.unpack_from(">HhH", edge, 13),
        )
    else:
        return (
            review._replace(generation=0, user_id="", business_id="")
            if review.business_id
            else review
        )
    generation = review.generation if item[:6] == revision else 0
    return review._replace(
        generation=generation, stars=stars, residual=residual, helpfulness=helpfulness
    )
