"""One text under several accounts."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator

from fairstars.store.database import Database
from fairstars.store.keys import KEY_BYTES, NO_KEY, Kind
from fairstars.store.layout import REVIEW, ReviewHead
from fairstars.suspects.findings import MAX_HIDES, MAX_USERS, Finding

FEWEST_ACCOUNTS = 3
_ENTRY = struct.Struct(f"<q{KEY_BYTES}s")
_PARTS = 256


class Copies:
    """It packs 20 bytes a review, and unpacks a part at a time. A dict would take far more."""

    def __init__(self) -> None:
        self._parts = [bytearray() for _ in range(_PARTS)]

    def add(self, text: int, review: bytes) -> None:
        self._parts[text % _PARTS] += _ENTRY.pack(text, review)

    def findings(self, database: Database) -> Iterator[Finding]:
        for part in self._parts:
            counts = Counter(text for text, _ in _ENTRY.iter_unpack(part))
            keys = [
                key for text, key in _ENTRY.iter_unpack(part) if counts[text] >= FEWEST_ACCOUNTS
            ]
            by_text: dict[int, dict[bytes, ReviewHead]] = defaultdict(dict)
            for key, row in zip(keys, database.rows("review", keys), strict=True):
                review = REVIEW.one(row.head)
                if review.text and not review.hidden:  # It may have changed since it was added.
                    by_text[review.text][key] = review
            yield from filter(None, map(_finding, by_text.values()))


def _finding(copies: dict[bytes, ReviewHead]) -> Finding | None:
    users = Counter(review.user for review in copies.values())
    anonymous = users.pop(NO_KEY, 0)
    if (accounts := len(users) + anonymous) < FEWEST_ACCOUNTS:
        return None
    keys = sorted(copies, key=lambda key: (copies[key].written, key))
    businesses = Counter(review.business for review in copies.values())
    [(business, most)] = businesses.most_common(1)
    subject: tuple[Kind, bytes] = ("business", business)
    if 2 * most <= len(keys):
        subject = "review", keys[0]
    where = "one business" if len(businesses) == 1 else f"{len(businesses):,} businesses"
    who = f"{accounts:,} accounts" + (f" ({anonymous:,} anonymous)" if anonymous else "")
    return Finding(
        "copies",
        # A stock phrase is spread over the site, and a campaign is not.
        accounts**2 / len(businesses),
        *subject,
        f"One text is in {len(keys):,} reviews of {where}, under {who}.",
        {
            "reviews": len(keys),
            "accounts": accounts,
            "anonymous": anonymous,
            "businesses": len(businesses),
        },
        reviews=keys[:MAX_HIDES],
        users=sorted(users)[:MAX_USERS],
    )
