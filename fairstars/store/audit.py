"""Recompute every bias and rating from the stored reviews, and mend what disagrees."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from fairstars.ratings import applied
from fairstars.store.database import pages
from fairstars.store.layout import (
    NONE,
    BusinessTotals,
    Edge,
    Entry,
    UserTotals,
)
from fairstars.store.queries import Queries
from fairstars.store.shelf import Shelf
from fairstars.store.writer import Writer

_IDS_A_PAGE = 200
_SECOND_LOOKS = 2


class Finding(NamedTuple):
    """`remedy` is a step of the script and its message. With none, only a replay can help."""

    kind: str
    id: str
    problem: str
    remedy: tuple[str, Sequence[Any]] | None = None


class Audit:
    """Safe beside live traffic: what is merely changing is looked at again, and not reported.

    `after_loss` mends every doubt at first sight instead. Remedies are harmless where nothing
    was wrong, and a fault must not hide behind the replay that follows a loss.
    """

    def __init__(
        self,
        writer: Writer,
        *,
        repair: bool,
        after_loss: bool = False,
        progress: Callable[[int], object] = lambda _: None,
    ) -> None:
        self._after_loss = after_loss
        self.reviews = 0
        self._writer = writer
        self._database = writer.database
        self._keys = writer.keys
        self._queries = Queries(writer.database)
        self._users = Shelf.of_users(writer.database)
        self._businesses = Shelf.of_businesses(writer.database)
        self._stored = writer.script.stored
        self._repair = repair
        self._progress = progress

    def run(self) -> list[Finding]:
        """What was wrong. With `repair`, each finding that has a remedy is mended."""
        return [
            *self._examine(self._check_users, self._ids(self._users, "user")),
            *self._examine(self._check_businesses, self._ids(self._businesses, "business")),
            *self._examine(self._check_reviews, self._review_ids()),
        ]

    def _ids(self, shelf: Shelf, public: Literal["business", "user"]) -> Iterator[str]:
        yield from shelf.owners()
        for page in pages(self._database.ids(public)):
            yield from (id for id, head in zip(page, shelf.heads(page), strict=True) if not head)

    def _review_ids(self) -> Iterator[str]:
        for id, _ in self._database.live_records():
            self.reviews += 1
            yield id

    def _examine(
        self, check: Callable[[list[str]], Iterator[Finding]], ids: Iterable[str]
    ) -> Iterator[Finding]:
        for many in pages(ids, 50 * _IDS_A_PAGE):
            findings = [found for page in pages(many, _IDS_A_PAGE) for found in check(page)]
            for _ in range(0 if self._after_loss else _SECOND_LOOKS):
                if findings:
                    time.sleep(0.2)
                    again = pages({finding.id for finding in findings}, _IDS_A_PAGE)
                    before = set(findings)
                    findings = [found for page in again for found in check(page) if found in before]
            if self._repair:
                mail = defaultdict(list)
                for step, message in {finding.remedy for finding in findings if finding.remedy}:
                    mail[step].append(message)
                self._writer.script.deliver(mail)
            self._progress(len(many))
            yield from findings

    def _read(
        self, ids: list[str], shelf: Shelf, shown: Callable[[list[str]], dict]
    ) -> Iterator[tuple[str, bytes | None, dict[str, bytes], Any, bool]]:
        """Each id's totals, reviews and public figures, and whether they held still meanwhile."""
        before = shelf.heads(ids)
        items, public = shelf.items(ids, before), shown(ids)
        for id, fields, totals, later in zip(ids, items, before, shelf.heads(ids), strict=True):
            reviews = {name.decode(): each for name, each in fields.items()}
            yield id, totals, reviews, public.get(id), totals == later

    def _check_users(self, ids: list[str]) -> Iterator[Finding]:
        rule, held = self._stored.rule, []
        for user, totals, reviews, shown, still in self._read(
            ids, self._users, self._queries.users
        ):
            entries = {id: Entry.read(packed) for id, packed in reviews.items()}
            held += [(user, id, entry.revision) for id, entry in entries.items()]
            residuals = [entry.residual for entry in entries.values() if entry.residual != NONE]
            count, total = len(residuals), sum(residuals)
            right = (len(entries), count, total, applied(rule.bias(total, count)))
            expected = (right, rule.user(user, total, count)) if entries else (None, None)
            if still and (totals and UserTotals.read(totals), shown) != expected:
                problem = f"holds {shown}; its reviews give {expected[1]}"
                yield Finding("user", user, problem, ("recount_user", (user,)))
        yield from self._strays("user", "drop_entry", held)

    def _check_businesses(self, ids: list[str]) -> Iterator[Finding]:
        rule, held = self._stored.rule, []
        authors: dict[str, set[tuple[str, int]]] = defaultdict(set)
        for business, totals, reviews, shown, still in self._read(
            ids, self._businesses, self._queries.ratings
        ):
            edges = {id: Edge.read(packed) for id, packed in reviews.items()}
            histogram = [0] * 5
            for id, edge in edges.items():
                held.append((business, id, edge.revision))
                histogram[(edge.stars + 500) // 1000 - 1] += 1
                if edge.user_id:
                    authors[edge.user_id].add((business, edge.bias))
            stars, bias = sum(e.stars for e in edges.values()), sum(e.bias for e in edges.values())
            right = (len(edges), stars, bias, histogram)
            expected = (right, rule.rating(business, *right[:3])) if edges else (None, None)
            if still and (totals and BusinessTotals.read(totals), shown) != expected:
                problem = f"holds {shown}; its reviews give {expected[1]}"
                yield Finding("business", business, problem, ("recount_business", (business,)))
        yield from self._strays("business", "drop_edge", held)
        yield from self._outdated_biases(authors)

    def _strays(self, kind: str, step: str, held: list[tuple[str, str, int]]) -> Iterator[Finding]:
        """Reviews that a user or business holds, though they were deleted or moved."""
        for page in pages(held):
            records = self._database.records(id for _, id, _ in page)
            for (owner, id, revision), record in zip(page, records, strict=True):
                if record is None:
                    yield Finding(kind, owner, f"holds review {id}, which has no record")
                elif record.revision > revision and getattr(record, f"{kind}_id") != owner:
                    remedy = (step, (owner, id, record.revision))
                    yield Finding(kind, owner, f"still holds review {id}", remedy)

    def _outdated_biases(self, authors: dict[str, set[tuple[str, int]]]) -> Iterator[Finding]:
        for page in pages(authors):
            for user, packed in zip(page, self._users.heads(page), strict=True):
                current = UserTotals.read(packed).applied if packed else 0
                behind = [business for business, bias in authors[user] if bias != current]
                if packed and behind and (self._after_loss or not self._is_dirty(user)):
                    for business in behind:
                        problem = f"lacks the current bias of {user} ({current / 1000})"
                        yield Finding("business", business, problem, ("recount_user", (user,)))

    def _is_dirty(self, user: str) -> bool:
        dirty = self._keys.dirty(self._keys.shard_of(self._keys.user(user)))
        return self._database.ask("ZSCORE", dirty, user) is not None

    def _check_reviews(self, ids: list[str]) -> Iterator[Finding]:
        found = zip(ids, self._database.records(ids), strict=True)
        live = {id: record for id, record in found if record and record.business_id}
        for id, record in live.items():
            if record.generation < self._stored.generation and not self._stored.replaying:
                yield Finding("review", id, "was not reached by the last rescore or rebuild")
        for kind, shelf in (("business", self._businesses), ("user", self._users)):
            places = [(owner, id) for id in live if (owner := getattr(live[id], f"{kind}_id"))]
            for (_, id), item in zip(places, shelf.pick(places), strict=True):
                if not item or int.from_bytes(item[:6]) < live[id].revision:
                    yield Finding("review", id, f"is missing from its {kind}")
