"""Where things are in Redis. The names are the same on one server and on a Cluster."""

from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from typing import Literal

# Bucket b's hash tag leads to Cluster slot 256 * b.
TAGS = (
    *(3560, 2464, 1768, 69235, 22069, 56283, 20261, 21365, 48576, 27938, 18360, 19264, 11467),
    *(10563, 41271, 17019, 4129, 69306, 3453, 2557, 130, 12295, 11199, 9058, 1296, 19357, 29098),
    *(49541, 41342, 1878, 8591, 9495, 8209, 26479, 265, 4892, 3706, 2602, 45842, 5378, 2821, 3925),
    *(13409, 40113, 48710, 39288, 17891, 16995, 356, 17781, 46093, 15589, 45971, 44875, 3635),
    *(2731, 16248, 40020, 2912, 3816, 4782, 5686, 48623, 49727),
)
BUCKETS = range(len(TAGS))
SLOTS_A_BUCKET = 256

Kind = Literal["review", "user", "business"]
OwnerKind = Literal["user", "business"]
KEY_BYTES = 12
NO_KEY = bytes(KEY_BYTES)  # an anonymous review's user, and a deleted review's business


def row_keys(kind: Kind, ids: Iterable[str | None]) -> list[bytes]:
    """Rows are known by a hash of their id, so that whatever refers to one has a fixed size.

    The last byte names the kind. It is never 0, which NumPy would strip.
    """
    last = kind[0].encode()
    new, keys = blake2b(digest_size=KEY_BYTES - 1).copy, []  # Quicker than the constructor.
    for id in ids:
        if id:
            (digest := new()).update(id.encode())
        keys.append(digest.digest() + last if id else NO_KEY)
    return keys


def row_key(kind: Kind, id: str) -> bytes:
    return row_keys(kind, [id])[0]


def bucket_of(key: bytes) -> int:
    """Sorted row keys are also in the order of their buckets."""
    return key[0] >> 2


class Keys:
    """Key names under one prefix. docs/architecture.md lists what each holds."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.settings = f"{prefix}:rule"
        self.private = cache(self._private)

    def public(self, kind: OwnerKind, id: str) -> str:
        return id.join(self.public_around(kind))

    def public_around(self, kind: Kind) -> tuple[str, str]:
        """What stands before and after the id."""
        return f"{self.prefix}:{kind}:{{", "}"

    def _private(self, name: str, bucket: int) -> str:
        return f"{self.prefix}:{name}:{{{TAGS[bucket]}}}"

    def table(self, kind: Kind, bucket: int) -> str:
        return self.private(f"{kind}-rows", bucket)

    def of_row(self, name: str, key: bytes) -> str:
        """A large user's or business's `overflow`, or one of its indexes."""
        return self.private(name, bucket_of(key)) + key.hex()

    def summary(self, bucket: int) -> str:
        return self.private("bucket", bucket)

    def pending(self, kind: OwnerKind, bucket: int) -> str:
        return self.private(f"{kind}-pending", bucket)

    def leaderboard(self, name: str, bucket: int) -> str:
        return self.private(f"leaders-{name}", bucket)
