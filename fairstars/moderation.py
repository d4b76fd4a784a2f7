"""Moderators' decisions, and what they add up to for a review."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Literal

from msgspec import Struct, field

from fairstars.formula import UNDATED, month_of

_DAY_MS = 86_400_000
_EPOCH = date(1970, 1, 1)


class Decision(Struct, omit_defaults=True, frozen=True):
    """Hide or restore a review, a user's reviews, or a business's reviews of some days (UTC).

    Its JSON is an event for the reviews topic. `decided_at` is in epoch seconds.
    """

    moderation: Literal["hide", "restore"]
    review_id: str | None = None
    user_id: str | None = None
    business_id: str | None = None
    first_day: date | None = field(default=None, name="from")
    last_day: date | None = field(default=None, name="to")
    reason: str | None = None
    decided_at: float | None = None

    @property
    def subject(self) -> tuple[Literal["review", "user", "business"], str]:
        if self.business_id:
            return "business", self.business_id
        return ("user", self.user_id) if self.user_id else ("review", self.review_id or "")

    @property
    def window(self) -> range | None:
        """The times of writing that it covers, in epoch milliseconds, if it has days."""
        if self.first_day is None or self.last_day is None:
            return None
        first, last = (self.first_day - _EPOCH).days, (self.last_day - _EPOCH).days
        return range(max(first * _DAY_MS, UNDATED + 1), (last + 1) * _DAY_MS)


# A decision with the version of its record, by which the latest is known.
Versioned = tuple[bytes, Decision]


def verdict(decisions: Iterable[Versioned], written: int) -> tuple[bool, int]:
    """Whether a review is hidden, and how many decisions cover it. The latest of those stands."""
    covering = {
        version: decision.moderation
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
            latest.update(dict.fromkeys(months, decision.moderation))
    return (month for month, moderation in latest.items() if moderation == "restore")
