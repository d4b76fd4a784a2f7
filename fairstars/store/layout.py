"""The layout of every row, for `struct` and for NumPy alike.

Stars, residuals and biases are thousandths of a star, and helpfulness ten-thousandths. A state is
stored without its trailing zeros, so a field that is added at the end needs no migration.
"""

import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, get_type_hints

import msgspec
from msgspec import Struct

from fairstars.formula import Month

FORMAT = 2

_Key = Annotated[bytes, "12s", "S12"]
_Version = Annotated[bytes, "21s", "S21"]
_Int16 = Annotated[int, "h", "<i2"]
_Int32 = Annotated[int, "i", "<i4"]
_PLAIN = {int: ("q", "<i8"), float: ("d", "<f8"), bool: ("?", "?")}


class Row(Struct, array_like=True, omit_defaults=True, gc=False):
    """One field of a table, as MessagePack.

    `stamp` rises with every write, and is what a commit compares. It is drawn from Redis's clock,
    so that it still rises after a failover has lost the latest writes.
    """

    stamp: int = 0
    id: str = ""  # empty for a moment, if a sweep made this row
    state: bytes = b""
    items: bytes | None = b""  # None once they have moved to the overflow
    months: bytes = b""  # only of a business with an overflow
    # Only of a review, so that whoever passes it on can name a user or business that has no row.
    business_id: str = ""
    user_id: str = ""


ABSENT = Row()
decode_row = msgspec.msgpack.Decoder(Row).decode


class ReviewState(NamedTuple):
    """A review's newest version. A deleted one has no business, and stays as a marker."""

    version: _Version
    generation: _Int16
    business: _Key
    user: _Key
    written: int
    stars: _Int16
    residual: _Int16
    consensus: _Int16
    helpfulness: _Int16
    text: int  # a hash, or 0 if it is too short to be a copy
    votes_version: _Version
    helpful_votes: _Int32
    total_votes: _Int32
    hidden: bool
    decisions: _Int32  # how many moderators' decisions `hidden` rests on


class Former(NamedTuple):
    """A review's item: a user and a business that it has yet to be taken from."""

    user: _Key
    business: _Key


class Contribution(NamedTuple):
    """A user's or business's item: one review, whole. `other` is its business, or its user.

    The greater (revision, sequence) wins: the stamps of the review's row and of its user's.
    """

    review: _Key
    other: _Key
    revision: int
    written: int
    stars: _Int16
    residual: _Int16
    consensus: _Int16
    usefulness: _Int16
    hidden: bool
    repeat: bool  # another review is this user's vote here
    bias: _Int16  # Users leave out these last two.
    sequence: int


class UserState(NamedTuple):
    """Totals of the live reviews. `size` counts the hidden ones too."""

    size: _Int32
    reviews: _Int32
    businesses: _Int32
    residuals: _Int32
    residual_sum: int
    bias: _Int16
    applied: _Int16


class BusinessState(NamedTuple):
    """Totals of the live reviews. `size` counts the hidden ones too."""

    size: _Int32
    reviews: _Int32
    raw: _Int16
    adjusted: _Int16
    ranking: _Int16
    cause: _Int16  # of the last change to those, in CAUSES
    star_sum: int
    residuals: _Int32
    residual_sum: int
    histogram: Annotated[bytes, "20s", ("<i4", 5)]
    harsh: _Int32  # votes by users with a negative bias
    generous: _Int32
    indexed: bool


CAUSES = ("review", "bias", "moderation", "settings", "repair")

_Record = TypeVar("_Record")


class Layout(Generic[_Record]):
    """Packs the fields of `kind`, or those before `until`."""

    def __init__(self, kind: Callable[..., _Record], until: str | None = None) -> None:
        hints = get_type_hints(kind, include_extras=True)
        codes = {name: _PLAIN.get(hint) or hint.__metadata__ for name, hint in hints.items()}
        self._kind = kind
        self._struct = struct.Struct("<" + "".join(code for code, _ in codes.values()))
        self.dtype: list[Any] = [(name, dtype) for name, (_, dtype) in codes.items()]
        kept = itertools.takewhile(lambda name: name != until, codes)
        self._codes = {name: codes[name][0] for name in kept}
        self.size = struct.calcsize("<" + "".join(self._codes.values()))

    def one(self, packed: bytes) -> _Record:
        return self._kind(*self._struct.unpack(packed.ljust(self._struct.size, b"\0")))

    def each(self, packed: bytes) -> Iterator[_Record]:
        return (self.one(packed[at : at + self.size]) for at in range(0, len(packed), self.size))

    def only(self, packed: bytes, *names: str) -> Iterator[tuple[Any, ...]]:
        """Some fields of each record, in their declared order. It is much quicker than `each`."""
        codes = (
            c if n in names else f"{struct.calcsize('<' + c)}x" for n, c in self._codes.items()
        )
        return struct.iter_unpack("<" + "".join(codes), packed)


REVIEW, USER, BUSINESS = Layout(ReviewState), Layout(UserState), Layout(BusinessState)
FORMER, MONTH = Layout(Former), Layout(Month)
BUSINESS_ITEM, USER_ITEM = Layout(Contribution), Layout(Contribution, until="bias")
STATES: dict[str, Layout[Any]] = {"review": REVIEW, "user": USER, "business": BUSINESS}
ITEMS: dict[str, Layout[Any]] = {"review": FORMER, "user": USER_ITEM, "business": BUSINESS_ITEM}
PUBLIC_FIELDS: dict[str, tuple[str, ...]] = {
    "user": ("count", "bias"),
    "business": ("count", "raw", "adjusted", "ranking"),
}
LEADERBOARDS: dict[str, tuple[str, ...]] = {
    "user": ("harsh", "generous"),
    "business": ("top", "moved"),
}
# A large business's sorted sets of its reviews, and the field that each is ordered by.
INDEXES = {"by-helpfulness": "usefulness", "by-date": "written"}
