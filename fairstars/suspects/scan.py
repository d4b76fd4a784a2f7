"""Read the reviews, then the users, then the businesses: each once, and a page at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from fairstars.formula import Formula, weigh
from fairstars.store.database import Database, pages
from fairstars.store.explaining import summed_months
from fairstars.store.keys import BUCKETS, NO_KEY, Kind
from fairstars.store.layout import BUSINESS_ITEM, REVIEW, USER, USER_ITEM, Row
from fairstars.suspects.accounts import FEWEST_REPEATS, Contradictions, repeats
from fairstars.suspects.copies import Copies
from fairstars.suspects.findings import Finding, Suspect, named, ranked
from fairstars.suspects.newcomers import Newcomers
from fairstars.suspects.restored import all_decisions, is_restored
from fairstars.suspects.surges import surges

_FEWEST_VOTES = 5  # Fewer are not worth a moderator's time, and most businesses have fewer.


def find_suspects(database: Database, formula: Formula, limit: int) -> list[Suspect]:
    """A shorter list is the start of a longer one. Raises Unavailable."""
    return named(database, ranked(Scan(database, formula).findings(), limit))


class Scan:
    """Each pass leaves what the next needs. Rows may change meanwhile, so passes may disagree."""

    def __init__(self, database: Database, formula: Formula) -> None:
        self._database = database
        # A site that does not hold surges down still wants to hear of them.
        self._formula = formula._replace(surges=True)
        self._decisions = all_decisions(database)
        self._contradictions = Contradictions(formula)
        self._restored: set[bytes] = set()
        self._regulars: set[bytes] = set()

    def findings(self) -> Iterator[Finding]:
        yield from self._reviews()
        yield from filter(None, self._users())
        yield from self._businesses()

    def _reviews(self) -> Iterator[Finding]:
        copies = Copies()
        for key, row in self._rows("review"):
            review = REVIEW.one(row.state)
            if review.hidden or review.business == NO_KEY:
                continue
            restored = review.decisions > 0 and is_restored(self._decisions, key, review)
            self._contradictions.add(review, restored)
            if restored:
                self._restored.add(key)
            elif review.text:
                copies.add(review.text, key)
        return copies.findings(self._database)

    def _users(self) -> Iterator[Finding | None]:
        repeating = []
        for key, row in self._rows("user"):
            user = USER.one(row.state)
            if user.businesses > 1:
                self._regulars.add(key)
            if user.reviews - user.businesses + 1 >= FEWEST_REPEATS:
                repeating.append(key)
            yield self._contradictions.finding(key, user)
        for keys in pages(repeating):
            rows = zip(keys, self._database.rows("user", keys), strict=True)
            for key, packed in self._items(rows):
                live = (item for item in USER_ITEM.each(packed) if not item.hidden)
                yield repeats(key, (item for item in live if item.review not in self._restored))

    def _businesses(self) -> Iterator[Finding]:
        newcomers = Newcomers(self._regulars)
        for key, packed in self._items(self._rows("business")):
            votes = [v for v in BUSINESS_ITEM.each(packed) if not (v.hidden or v.repeat)]
            newcomers.add(key, [vote for vote in votes if vote.review not in self._restored])
            if len(votes) >= _FEWEST_VOTES:
                months = summed_months(votes, self._decisions.get(key, ()))
                weigh(self._formula, months)
                if any(month.held for month in months):
                    yield from surges(key, months, votes, self._restored)
        yield from newcomers.findings()

    def _rows(self, kind: Kind) -> Iterator[tuple[bytes, Row]]:
        """Redis may give a row twice, which would count it twice."""
        for bucket in BUCKETS:
            seen = set()
            for key, row in self._database.all_rows(kind, [bucket]):
                if key not in seen:
                    seen.add(key)
                    yield key, row

    def _items(self, rows: Iterable[tuple[bytes, Row]]) -> Iterator[tuple[bytes, bytes]]:
        """Each row's items, packed. Overflows come last, several to a round trip."""
        large = {}
        for key, row in rows:
            if row.items is None:
                large[self._database.keys.of_row("overflow", key)] = key
            else:
                yield key, row.items
        for name, pieces in groupby(self._database.scan(large), lambda piece: piece[0]):
            groups = {group: items for _, fields in pieces for group, items in fields.items()}
            yield large[name], b"".join(groups.values())
