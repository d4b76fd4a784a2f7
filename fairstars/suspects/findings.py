"""A row of the list, and its form during the scan, which knows row keys and no ids."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from fairstars.moderation import Decision
from fairstars.store.database import Database
from fairstars.store.keys import Kind
from fairstars.suspects.days import Days, as_date

Sign = Literal["newcomers", "surge", "copies", "repeats", "contradictions"]
MAX_HIDES = 250
MAX_USERS = 10


class Suspect(Struct, frozen=True):
    """`subject` is the id of a business, user or review. `summary` says `evidence` in words.

    `hide` has the decisions that would hide these reviews. None of them has been made.
    """

    kind: Sign
    subject_kind: Kind
    subject: str
    summary: str
    evidence: dict[str, int | float]
    user_ids: list[str]  # some of the accounts that share a text
    hide: list[Decision]


class Finding(NamedTuple):
    """What to hide is a business's `days`, or else `reviews`, or else the user who is its subject.

    `strength` compares only findings of one kind.
    """

    kind: Sign
    strength: float
    subject_kind: Kind
    subject: bytes
    summary: str
    evidence: dict[str, int | float]
    days: Days | None = None
    reviews: Sequence[bytes] = ()
    users: Sequence[bytes] = ()


def ranked(findings: Iterable[Finding], limit: int) -> list[Finding]:
    """The strongest of each kind, then the next of each, so that no kind crowds out another."""

    def strongest(some: list[Finding]) -> list[Finding]:
        return heapq.nlargest(limit, some, key=lambda f: (f.strength, f.subject, f.days, f.reviews))

    by_kind: dict[Sign, list[Finding]] = {kind: [] for kind in get_args(Sign)}
    for finding in findings:
        kept = by_kind[finding.kind]
        kept.append(finding)
        if len(kept) > 2 * limit:
            kept[:] = strongest(kept)
    turns = zip_longest(*map(strongest, by_kind.values()))
    return [finding for turn in turns for finding in turn if finding][:limit]


def named(database: Database, findings: Sequence[Finding]) -> list[Suspect]:
    """Look up the ids. What has been deleted since the scan is left out."""
    wanted: dict[Kind, set[bytes]] = defaultdict(set)
    for finding in findings:
        wanted[finding.subject_kind].add(finding.subject)
        wanted["review"].update(finding.reviews)
        wanted["user"].update(finding.users)
    ids = {
        key: row.id
        for kind, keys in wanted.items()
        for key, row in zip(keys, database.rows(kind, keys), strict=True)
        if row.id
    }
    return [
        Suspect(
            *(finding.kind, finding.subject_kind, ids[finding.subject]),
            *(finding.summary, finding.evidence),
            [ids[user] for user in finding.users if user in ids],
            _decisions(finding, ids),
        )
        for finding in findings
        if finding.subject in ids
    ]


def _decisions(finding: Finding, ids: dict[bytes, str]) -> list[Decision]:
    if finding.days:
        first, last = map(as_date, finding.days)
        return [Decision("hide", business_id=ids[finding.subject], first_day=first, last_day=last)]
    if finding.reviews:
        return [Decision("hide", review_id=ids[key]) for key in finding.reviews if key in ids]
    return [Decision("hide", user_id=ids[finding.subject])]
