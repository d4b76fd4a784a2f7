"""Where things are in Redis, and how the private records are packed. `lua/` writes them."""

import functools
import itertools
from binascii import crc_hqx
from typing import NamedTuple, Self

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

FORMAT = 1
NONE = 32767  # in place of a residual or a bias


@functools.cache
def _tags() -> list[str]:
    """For each Cluster slot, the first number that hashes to it."""
    tags: dict[int, str] = {}
    for number in map(str, itertools.count()):
        tags.setdefault(crc_hqx(number.encode(), 0) % REDIS_CLUSTER_HASH_SLOTS, number)
        if len(tags) == REDIS_CLUSTER_HASH_SLOTS:
            break
    return [tags[slot] for slot in range(REDIS_CLUSTER_HASH_SLOTS)]


class Keys:
    """Key names. A shard is a Cluster slot, named by a hash tag; one server is one shard."""

    def __init__(self, prefix: str, sharded: bool) -> None:
        self.prefix = prefix
        self.sharded = sharded
        self.rule = f"{prefix}:rule"

    @property
    def shards(self) -> list[str]:
        return _tags() if self.sharded else ["0"]

    @property
    def probes(self) -> list[str]:
        """Shards that keep offsets. They are spread so that every primary holds some."""
        return self.shards[::256]

    def shard_of(self, key: str) -> str:
        return _tags()[key_slot(key.encode())] if self.sharded else "0"

    def business(self, business_id: str) -> str:
        return f"{self.prefix}:business:{{{business_id}}}"

    def user(self, user_id: str) -> str:
        return f"{self.prefix}:user:{{{user_id}}}"

    def review(self, review_id: str) -> str:
        """No such key exists; the name only picks the review's shard."""
        return f"{self.prefix}:review:{{{review_id}}}"

    def shared(self, kind: str, shard: str) -> str:
        """The hash of a shard's review records (r), users (u) or businesses' edges (e)."""
        return f"{self.prefix}:{kind}:{{{shard}}}"

    def summary(self, shard: str) -> str:
        return f"{self.prefix}:summary:{{{shard}}}"

    def dirty(self, shard: str) -> str:
        return f"{self.prefix}:dirty:{{{shard}}}"

    def board(self, shard: str, name: str) -> str:
        return f"{self.prefix}:board:{{{shard}}}{name}"


def _signed(packed: bytes) -> int:
    return int.from_bytes(packed, signed=True)


class Record(NamedTuple):
    """Which version of a review stands, and where. A deleted review has no business."""

    version: bytes
    generation: int
    revision: int
    user_id: str
    business_id: str

    @classmethod
    def read(cls, packed: bytes) -> Self:
        middle = 31 + int.from_bytes(packed[29:31])
        end = middle + 2 + int.from_bytes(packed[middle : middle + 2])
        numbers = int.from_bytes(packed[21:23]), int.from_bytes(packed[23:29])
        ids = packed[31:middle].decode(), packed[middle + 2 : end].decode()
        return cls(packed[:21], *numbers, *ids)


class Entry(NamedTuple):
    """A review as its author holds it. Stars are thousandths, helpfulness ten-thousandths."""

    revision: int
    stars: int
    residual: int
    helpfulness: int
    business_id: str

    @classmethod
    def read(cls, packed: bytes) -> Self:
        return cls(int.from_bytes(packed[:6]), *_contribution(packed[6:]))


class Edge(NamedTuple):
    """A review as its business holds it, with its author's applied bias."""

    revision: int
    stars: int
    bias: int
    helpfulness: int
    user_id: str

    @classmethod
    def read(cls, packed: bytes) -> Self:
        return cls(int.from_bytes(packed[:6]), *_contribution(packed[13:]))


def _contribution(packed: bytes) -> tuple[int, int, int, str]:
    return _signed(packed[:2]), _signed(packed[2:4]), _signed(packed[4:6]), packed[6:].decode()


class UserTotals(NamedTuple):
    reviews: int
    residuals: int
    residual_sum: int
    applied: int

    @classmethod
    def read(cls, packed: bytes) -> Self:
        spans = (7, 11), (11, 15), (15, 21), (23, 25)
        return cls(*(_signed(packed[start:end]) for start, end in spans))


class BusinessTotals(NamedTuple):
    reviews: int
    star_sum: int
    bias_sum: int
    histogram: list[int]

    @classmethod
    def read(cls, packed: bytes) -> Self:
        histogram = [_signed(packed[start : start + 4]) for start in range(20, 40, 4)]
        return cls(_signed(packed[:4]), _signed(packed[4:10]), _signed(packed[10:16]), histogram)
