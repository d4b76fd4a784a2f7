"""Moderators' decisions, and what they add up to for a review."""

import secrets
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from fairstars.errors import InvalidEvent
from fairstars.events import MAX_ID_CHARACTERS, Deletion
from fairstars.formula import UNDATED, month_of
from fairstars.identities import canonical_user
from fairstars.kafka.copies import OURS
from fairstars.store.keys import KEY_BYTES, Kind, row_key
from fairstars.versions import event_time, version_of

FORMAT = 1
MAX_REASON_CHARACTERS = 1000

_DAY_MS = 86_400_000
_EPOCH, _LAST_DAY = date(1970, 1, 1), date(2199, 12, 31)
_OPENING = OURS + b'"decision"'
_Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARACTERS)]
_Key = Annotated[bytes, Meta(min_length=KEY_BYTES, max_length=KEY_BYTES)]


class Decision(Struct, omit_defaults=True, frozen=True):
    """Hide or restore a review, a user's reviews, or a business's reviews of some days (UTC).

    `decided_at` is in epoch seconds. Once its user is erased, it keeps only a hash of their id.
    """

    action: Literal["hide", "restore"]
    review_id: _Id | None = None
    user_id: _Id | None = None
    business_id: _Id | None = None
    first_day: date | None = field(default=None, name="from")
    last_day: date | None = field(default=None, name="to")
    reason: Annotated[str, Meta(max_length=MAX_REASON_CHARACTERS)] | None = None
    decided_at: float | None = None
    erased_user: _Key | None = None

    def __post_init__(self) -> None:
        subjects = self.review_id, self.user_id, self.business_id, self.erased_user
        if sum(subject is not None for subject in subjects) != 1:
            raise InvalidEvent("name one review, one user or one business")
        first, last = self.first_day, self.last_day
        if self.business_id is None:
            if first or last:
                raise InvalidEvent("only a business has a window of days")
        elif not (first and last):
            raise InvalidEvent("a business needs its window's first and last day")
        elif not _EPOCH <= first <= last <= _LAST_DAY:
            raise InvalidEvent("the first day must not be after the last, and both in 1970 to 2199")

    @classmethod
    def checked(cls, fields: dict[str, Any]) -> Self:
        """From JSON's names. Ids may be numbers, and days ISO 8601. Raises InvalidEvent."""
        given = {n: v if n == "reason" else str(v) for n, v in fields.items() if v is not None}
        if "user_id" in given:
            given["user_id"] = canonical_user(given["user_id"])
        try:
            return msgspec.json.decode(msgspec.json.encode(given), type=cls)
        except (msgspec.ValidationError, UnicodeEncodeError, TypeError) as error:
            raise InvalidEvent(str(error)) from None

    @property
    def kind(self) -> Kind:
        return "review" if self.review_id else "business" if self.business_id else "user"

    @property
    def subject(self) -> bytes:
        """The row key of the review, user or business."""
        id = self.review_id or self.user_id or self.business_id or ""
        return self.erased_user or row_key(self.kind, id)

    def anonymous(self) -> Self:
        """The same ruling on a user, with neither their id nor what was said of them."""
        return replace(self, user_id=None, reason=None, erased_user=self.subject)

    @property
    def window(self) -> range | None:
        """The times of writing that it covers, in epoch milliseconds, if it has days."""
        if self.first_day is None or self.last_day is None:
            return None
        first, last = (self.first_day - _EPOCH).days, (self.last_day - _EPOCH).days
        return range(max(first * _DAY_MS, UNDATED + 1), (last + 1) * _DAY_MS)


# A decision with the version of its record, by which the latest is known.
Versioned = tuple[bytes, Decision]


class _Record(Struct, tag_field="fairstars", tag="decision"):
    format: int
    decision: Decision


def decision_record(decision: Decision) -> tuple[bytes, bytes]:
    """A key and value for the reviews topic. No two share a key, in case that is compacted."""
    value = msgspec.json.encode(_Record(FORMAT, replace(decision, decided_at=None)))
    return f"fairstars:decision:{secrets.token_hex(16)}".encode(), value


def read_decision(record: Any) -> Versioned | None:
    """The decision in a record of the reviews topic, if it holds a valid one."""
    if not (record.value or b"").startswith(_OPENING):
        return None
    try:
        found = msgspec.json.decode(record.value, type=_Record)
    except (ValueError, RecursionError):
        return None
    at = version_of(Deletion(""), record)
    return (
        (at, replace(found.decision, decided_at=event_time(at))) if found.format == FORMAT else None
    )


def verdict(decisions: Iterable[Versioned], written: int) -> tuple[bool, int]:
    """Whether a review is hidden, and how many decisions cover it. The latest of those stands."""
    covering = {
        version: decision.action
        for version, decision in decisions
        if (window := decision.window) is None or written in window
    }
    return bool(covering) and covering[max(covering)] == "hide", len(covering)


def accepted_months(decisions: Iterable[Versioned]) -> Iterator[int]:
    """A business's months that are not held down: the latest window to touch each restored it."""
    latest: dict[int, str] = {}
    for _, decision in sorted(decisions, key=lambda each: each[0]):
        if window := decision.window:
            months = range(month_of(window[0]), month_of(window[-1]) + 1)
            latest.update(dict.fromkeys(months, decision.action))
    return (month for month, action in latest.items() if action == "restore")
