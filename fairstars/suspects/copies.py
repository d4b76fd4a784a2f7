"""One text under several accounts."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator

from fairstars.store.database import Database
from fairstars.store.keys import KEY_BYTES, NO_KEY
from fairstars.store.layout import REVIEW, ReviewState
from fairstars.suspects.findings import MAX_HIDES, MAX_USERS, Finding

FEWEST_ACCOUNTS = 3
_ENTRY = struct.Struct(f"<q{KEY_BYTES}s")
_PARTS = 256
_Reviews = dict[bytes, ReviewState]


class Copies:
    """It packs 20 bytes a review, and unpacks a part at a time. A dict would take far more."""

    def __init__(self) -> None:
        self._parts = [bytearray() for _ in range(_PARTS)]

    def add(self, text: int, review: bytes) -> None:
        self._parts[text % _PARTS] += _ENTRY.pack(text, review)

    def findings(self, database: Database) -> Iterator[Finding]:
        """Texts that are mostly of one business share a row, as a campaign may rotate several."""
        by_business: dict[bytes, _Reviews] = defaultdict(dict)
        for copies in self._shared_texts(database):
            [(business, most)] = Counter(r.business for r in copies.values()).most_common(1)
            if 2 * most > len(copies):
                by_business[business] |= copies
            else:
                yield _finding(copies)
        yield from (_finding(copies, business) for business, copies in by_business.items())

    def _shared_texts(self, database: Database) -> Iterator[_Reviews]:
        for part in self._parts:
            counts = Counter(text for text, _ in _ENTRY.iter_unpack(part))
            keys = [
                key for text, key in _ENTRY.iter_unpack(part) if counts[text] >= FEWEST_ACCOUNTS
            ]
            by_text: dict[int, _Reviews] = defaultdict(dict)
            for key, row in zip(keys, database.rows("review", keys), strict=True):
                review = REVIEW.one(row.state)
                if review.text and not review.hidden:  # It may have changed since it was added.
                    by_text[review.text][key] = review
            yield from (c for c in by_text.values() if _accounts(c)[0] >= FEWEST_ACCOUNTS)


def _accounts(copies: _Reviews) -> tuple[int, int]:
    """How many there are, and how many of those are anonymous reviews."""
    users = Counter(review.user for review in copies.values())
    anonymous = users.pop(NO_KEY, 0)
    return len(users) + anonymous, anonymous


def _finding(copies: _Reviews, business: bytes | None = None) -> Finding:
    accounts, anonymous = _accounts(copies)
    keys = sorted(copies, key=lambda key: (copies[key].written, key))
    businesses = {review.business for review in copies.values()}
    texts = len({review.text for review in copies.values()})
    what = "One text is" if texts == 1 else f"{texts:,} texts are repeated"
    where = "one business" if len(businesses) == 1 else f"{len(businesses):,} businesses"
    who = f"{accounts:,} accounts" + (f" ({anonymous:,} anonymous)" if anonymous else "")
    return Finding(
        "copies",
        # A stock phrase is spread over the site, and a campaign is not.
        accounts**2 / len(businesses),
        "business" if business else "review",
        business or keys[0],
        f"{what} in {len(keys):,} reviews of {where}, under {who}.",
        {
            "texts": texts,
            "reviews": len(keys),
            "accounts": accounts,
            "anonymous": anonymous,
            "businesses": len(businesses),
        },
        reviews=keys[:MAX_HIDES],
        users=sorted({review.user for review in copies.values()} - {NO_KEY})[:MAX_USERS],
    )
