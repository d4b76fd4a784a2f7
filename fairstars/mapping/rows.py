"""Turn one row, under the site's own column names, into a checked event."""

from collections.abc import Callable, Sequence
from typing import Any

from fairstars.events import Deletion, Event, VoteCount, check_event
from fairstars.identities import canonical_user
from fairstars.mapping.scales import Scale
from fairstars.mapping.statuses import Condition
from fairstars.mapping.values import (
    BLANKS,
    Unreadable,
    read_flag,
    read_id,
    read_text,
    read_votes,
    word_of,
)

Row = dict[str, Any]
TIMES = ("created_at", "updated_at")

# Many people share each of these, so as one user they would share one bias and one vote.
_NOBODY = BLANKS | {"unknown", "anonymous", "guest", "amazon customer", "a google user"}
_GUEST_IDS = (0, -1, "0", "-1", "00000000-0000-0000-0000-000000000000")


class Unpublished(Deletion, gc=False):
    """A row that still exists, and does not count. It is read as a delete of its review."""


class RowReader:
    """`read_time` gives a cell's epoch seconds. `doubt` hears of faults that the row outlives."""

    def __init__(
        self,
        scale: str | None,
        read_time: Callable[[Any], float | None],
        doubt: Callable[..., object] = lambda *_: None,
    ) -> None:
        self._scale = Scale.named(scale)
        self._read_time = read_time
        self._doubt = doubt

    def event(
        self, row: Row, columns: dict[str, str], conditions: Sequence[Condition], given: Row
    ) -> Event:
        """`given` has fields that the row's cells do not decide. Raises InvalidEvent."""
        column: Any = columns.get
        cell = row.get
        fields = {"review_id": read_id(cell(column("review_id")))} | given
        if fields["review_id"] is None:
            raise Unreadable("no `review_id`: name its column with --column review_id=NAME")
        for field in TIMES:
            if (time := cell(column(field))) is not None:
                fields[field] = self._read_time(time)
        if flag := cell(column("backfill")):
            fields["backfill"] = read_flag(flag)
        if (flag := cell(column("deleted"))) and is_deleted(columns["deleted"], flag):
            return check_event(fields | {"deleted": True})

        stars, text = cell(column("stars")), read_text(cell(column("text")))
        title = read_text(cell(column("title")))
        if (helpful := cell(column("helpful_votes"))) is not None:
            fields |= self._votes(helpful, cell(column("total_votes")))
            if stars in (None, "") and fields["total_votes"] is not None and not (text or title):
                votes = check_event(fields)
                # A whole row whose stars have been taken back may be unpublished as well.
                if isinstance(votes, VoteCount) and not any(c.column in row for c in conditions):
                    return votes
        if conditions and not self._published(row, conditions):
            gone = check_event(fields | {"deleted": True})
            return Unpublished(gone.review_id, gone.created_at, gone.updated_at, gone.backfill)

        if "business_id" not in fields:
            if "business_id" not in columns and stars is not None:
                raise Unreadable(
                    "`business_id` is required: name it with --column business_id=NAME"
                )
            fields["business_id"] = read_id(cell(column("business_id")))
        fields["stars"] = self._scale.stars(stars)
        fields["user_id"] = person(read_id(cell(column("user_id"))))
        fields["text"], fields["title"] = text, title
        review: Any = check_event(fields)
        if review.total_votes is None and fields.get("total_votes") is not None:
            self._doubt("impossible votes are left out", (helpful, fields["total_votes"]))
        return review

    def _published(self, row: Row, conditions: Sequence[Condition]) -> bool:
        for condition in conditions:
            if (holds := condition.holds(row.get(condition.column))) is None:
                self._doubt(f"{condition.column!r} is empty, and the row counts; see --where")
            elif not holds:
                return False
        return True

    def _votes(self, helpful_cell: Any, total_cell: Any) -> Row:
        try:
            helpful, total = read_votes(helpful_cell)
            if total is None:
                total, _ = read_votes(total_cell)
        except Unreadable as fault:
            self._doubt(*fault.args)
            helpful = None
        return {"helpful_votes": helpful, "total_votes": None if helpful is None else total}


def is_deleted(column: str, value: Any) -> bool:
    if column.lower().endswith(("at", "on", "date", "time")):  # Set only in a deleted row.
        return word_of(value) not in ("", "false") and not str(value).startswith("0000")
    return read_flag(value)


def person(user: Any) -> Any:
    """None for an anonymous user, and a hash in place of an e-mail address."""
    if user in _GUEST_IDS:
        return None
    if type(user) is str:
        return None if user.strip().lower() in _NOBODY else canonical_user(user)
    return user


def flattened(row: Row, depth: int = 3) -> Row:
    """Turn {"votes": {"useful": 2}} into {"votes.useful": 2}."""
    flat = {}
    for key, value in row.items():
        if type(value) is not dict:
            flat[key] = value
        elif depth:
            for inner, leaf in flattened(value, depth - 1).items():
                flat[f"{key}.{inner}"] = leaf
    return flat
