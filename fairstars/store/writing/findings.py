"""Compare rows with what they rest on. The checks compute as a repair would, and commit nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairstars.store.keys import OwnerKind, bucket_of
from fairstars.store.layout import INDEXES, LEADERBOARDS, PUBLIC_FIELDS
from fairstars.store.writing import businesses, users
from fairstars.store.writing.arrays import KEY, as_strings, pieces_of, rows_of, take
from fairstars.store.writing.owners import Merge, merges
from fairstars.store.writing.public import show, shown, summarise
from fairstars.store.writing.reviews import Messages, contributions, judge, touching
from fairstars.store.writing.rounds import rounds
from fairstars.store.writing.steps import pass_on
from fairstars.store.writing.transaction import Transaction

_FACTS = ("other", "written", "stars", "residual", "consensus", "usefulness", "hidden")


class Finding(NamedTuple):
    """If it is not `repairable`, only a replay can help.

    `key` is the row that was checked. A remedy works that row out anew, or else passes `review` on
    again, taking it from `former`, a user and a business.
    """

    kind: str
    id: str
    problem: str
    repairable: bool
    key: bytes = b""
    review: bytes = b""
    former: tuple[bytes, bytes] = (b"", b"")


def check_reviews(
    generation: int, keys: Sequence[bytes], transaction: Transaction
) -> list[Finding]:
    """Each review's verdict and generation, and that its user and business hold it as it is."""
    found = []
    for current in rounds(transaction, "review", np.sort(np.array(keys, KEY))):
        judge(current)
        live = current.states["business"] != b""
        old = current.key_array[live & (current.states["generation"] < generation)]
        problem = "was not reached by the last rescore or rebuild", False
        problems = dict.fromkeys(old.tolist(), problem)
        misjudged = current.key_array[current.states["hidden"] != current.before["hidden"]]
        problems |= dict.fromkeys(
            misjudged.tolist(), ("is at odds with moderators' decisions", True)
        )

        standing = contributions(current, live)
        to_businesses = standing.contributions.copy()
        to_businesses["other"] = standing.users
        sent: dict[OwnerKind, Messages] = {
            "business": Messages(standing.contributions["other"].copy(), to_businesses),
            "user": standing.for_users(),
        }
        for kind, messages in sent.items():
            problem = f"is missing from its {kind}, or differs there", True
            problems |= dict.fromkeys(_not_held(transaction, kind, messages), problem)
        for key, problem in problems.items():
            id = current.ids[current.key_array.searchsorted(key)]
            found.append(Finding("review", id, *problem, key, key))
    return found


def _not_held(transaction: Transaction, kind: OwnerKind, messages: Messages) -> Iterator[bytes]:
    """The reviews that their owners do not hold as these messages have them."""
    for current, ordered in merges(transaction, kind, messages):
        merge = Merge(current, ordered, recounting=False)
        (right, held), sent = merge.held(), merge.sent.items
        right[right] = ~_differ(held, take(sent, right), _FACTS)
        yield from sent["review"][~right].tolist()


def _differ(one: np.ndarray, other: np.ndarray, fields: Sequence[str]) -> np.ndarray:
    return np.logical_or.reduce([one[name] != other[name] for name in fields])


def check_owners(kind: OwnerKind, keys: Sequence[bytes], transaction: Transaction) -> list[Finding]:
    """Each user's or business's totals, what is shown of them, and the reviews that they hold."""
    found = []
    for current, ordered in merges(transaction, kind, Messages.touching(np.array(keys, KEY))):
        merge = Merge(current, ordered)
        names = [
            id or f"with the key {key.hex()}"
            for key, id in zip(current.keys, current.ids, strict=True)
        ]
        for row, problem in (*_wrong_totals(merge), *_wrongly_shown(merge)):
            found.append(Finding(kind, names[row], problem, True, current.keys[row]))
        for row, problem, *remedy in (*_unnamed(merge), *_strays(merge), *_outdated_votes(merge)):
            found.append(
                Finding(kind, names[row], problem, bool(remedy), current.keys[row], *remedy)
            )
    return found


def _wrong_totals(merge: Merge) -> Iterator[tuple[int, str]]:
    current = merge.round
    if current.kind == "user":
        users.total(merge)
        wrong = set(
            rows_of(merge.new.bounds)[merge.new.items["repeat"] != merge.old.items["repeat"]]
        )
    else:
        months = zip(current.rows, pieces_of(businesses.rate(merge)), strict=True)
        wrong = {
            at for at, (row, own) in enumerate(months) if row.items is None and row.months != own
        }
    for row, (state, stored) in enumerate(
        zip(as_strings(current.states).tolist(), current.rows, strict=True)
    ):
        if state != stored.state or row in wrong:
            yield row, "has totals that its reviews do not give"


def _wrongly_shown(merge: Merge) -> Iterator[tuple[int, str]]:
    current, database = merge.round, merge.round.transaction.session.database
    keys, kind, rows = database.keys, current.kind, current.heads["named"].nonzero()[0].tolist()
    summaries = summarise(kind, current.states)
    right = [values.split(b"\0")[:-1] for values in shown(kind, summaries)]
    asked = (("HMGET", keys.public(kind, current.ids[row]), *PUBLIC_FIELDS[kind]) for row in rows)
    for row, values in zip(rows, database.send(asked), strict=True):
        if [value or b"" for value in values] != right[row]:
            yield row, f"shows {_figures(values)}; its reviews give {_figures(right[row])}"

    by_bucket: dict[int, list[int]] = {}
    for row in rows:
        by_bucket.setdefault(bucket_of(current.keys[row]), []).append(row)
    for name, scores in zip(LEADERBOARDS[kind], summaries["scores"].T.tolist(), strict=True):
        for bucket, theirs in by_bucket.items():
            ids = [current.ids[row] for row in theirs]
            held = database.ask("ZMSCORE", keys.leaderboard(name, bucket), *ids)
            for row, score in zip(theirs, held, strict=True):
                if float(score or 0) != scores[row]:
                    yield row, f"is misplaced in the leaderboard `{name}`"

    for row in current.states["indexed"].nonzero()[0].tolist() if kind == "business" else ():
        for index in INDEXES:
            pieces = database.scan([keys.of_row(index, current.keys[row])], "ZSCAN")
            held = {review: score for _, piece in pieces for review, score in piece.items()}
            items = take(merge.old.of(row), ~merge.old.of(row)["hidden"])
            scores = businesses.index_scores(items, index).tolist()
            if held != dict(zip(items["review"].tolist(), scores, strict=True)):
                yield row, f"has a wrong index `{index}`"


def _figures(values: Sequence[bytes | None]) -> str:
    return b", ".join(filter(None, values)).decode(errors="replace") or "nothing"


def _unnamed(merge: Merge) -> Iterator[tuple]:
    for row in (~merge.round.heads["named"]).nonzero()[0].tolist():
        for review in merge.old.of(row)["review"][:1].tolist():
            yield row, "has no id", review


def _strays(merge: Merge) -> Iterator[tuple]:
    """Reviews that a user or business holds, though they were deleted or moved."""
    current, order = merge.round, merge.old.items["review"].argsort()
    items, rows = take(merge.old.items, order), rows_of(merge.old.bounds)[order]
    here = current.key_array[rows], items["other"]
    users, businesses = here if current.kind == "user" else here[::-1]
    for reviews in rounds(current.transaction, "review", items["review"]):
        taken, theirs = reviews.taken, rows_of(reviews.starts)
        homes = take(reviews.states, theirs)
        moved = (homes["user"] != users[taken]) | (homes["business"] != businesses[taken])
        for at, review in zip(taken[moved].tolist(), theirs[moved].tolist(), strict=True):
            if reviews.heads["stamp"][review]:
                former = bytes(users[at]), bytes(businesses[at])
                problem = f"still holds review {reviews.ids[review]}"
                yield rows[at], problem, reviews.keys[review], former
            else:
                yield rows[at], "holds a review that has no row"


def _outdated_votes(merge: Merge) -> Iterator[tuple]:
    """A business's items that their users' sweeps will not put right.

    One that is newer than its user's, whose write was lost, would refuse every later sweep.
    """
    current, transaction = merge.round, merge.round.transaction
    if current.kind == "user":
        return
    signed = merge.old.items["other"] != b""
    items, rows = take(merge.old.items, signed), rows_of(merge.old.bounds)[signed]
    asked = Messages(items["other"].copy(), items.copy())
    asked.items["other"] = current.key_array[rows]
    database = transaction.session.database
    for authors, ordered in merges(transaction, "user", asked):
        theirs = Merge(authors, ordered, recounting=False)
        met, stored = theirs.held()
        ours, owners = take(theirs.sent.items, met), rows_of(authors.starts)[met]
        right = users.onward(authors, stored, owners).items
        ahead = (ours["revision"] > right["revision"]) | (ours["sequence"] > right["sequence"])
        for at in (ahead | _differ(ours, right, ("bias", "repeat"))).nonzero()[0].tolist():
            id, key = authors.ids[owners[at]], authors.keys[owners[at]]
            marks = database.keys.pending("user", bucket_of(key))
            if ahead[at] or database.ask("ZSCORE", marks, id) is None:
                row = current.key_array.searchsorted(ours["other"][at])
                yield row, f"lacks the current vote of {id}", bytes(ours["review"][at])


def repair_findings(findings: Sequence[Finding], transaction: Transaction) -> list[Finding]:
    """Returns those that were repaired."""
    repairable = [finding for finding in findings if finding.repairable]
    if passed := [finding for finding in repairable if finding.review]:
        keys = np.array([finding.review for finding in passed], KEY)
        changes = touching(keys)
        changes["user"], changes["business"] = zip(*(each.former for each in passed), strict=True)
        pass_on(transaction, keys, changes)
    rows = {
        kind: np.array([f.key for f in repairable if f.kind == kind and not f.review], KEY)
        for kind in ("user", "business")
    }
    show(transaction, users.user_step(transaction, Messages.touching(rows["user"]))[0])
    show(transaction, businesses.business_step(transaction, Messages.touching(rows["business"])))
    return repairable
