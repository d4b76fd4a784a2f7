"""Ids for reviews whose file has none."""

import re
from collections.abc import Iterable
from hashlib import sha256

from fairstars.events import Review

_MOST_REMEMBERED = 400_000
_DERIVED = re.compile(r"[0-9a-f]{24}([:@]\d+)?")


def earlier_ids(loaded: Iterable[Review]) -> dict[str, list[str]]:
    """Release 0.1 derived ids by other rules. A row that it loaded keeps the id that it gave."""
    ids: dict[str, dict[str, None]] = {}
    for review in loaded:
        if _DERIVED.fullmatch(review.review_id):
            ids.setdefault(_content(review), {})[review.review_id] = None
    return {content: list(theirs) for content, theirs in ids.items()}


class DerivedIds:
    """Review ids for one file that has none. They depend on its content, not on its name."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}
        self._repeats: dict[str, int] = {}
        self._known: dict[str, str] = {}

    def of(self, review: Review, number: int, has_edits: bool) -> str:
        author = f"{review.business_id}\0{review.user_id or ''}"
        dated = author if review.created_at is None else f"{author}\0{review.created_at}"
        content = _digest(f"{author}\0{review.created_at}\0{_words(review)}")
        if review.user_id is None:
            # Where edits are dated apart, the moment of writing stays, and tells reviews apart.
            if has_edits and (review.created_at or 0) % 86_400:
                return self._numbered(_digest(dated)) or f"{content}@{number}"
            # Two anonymous rows of "5 stars, Great!" are two people.
            return self._numbered(f"{content}:{review.stars:g}") or f"{content}@{number}"
        # The user's first, second... review of the business then, so that a new text is an edit.
        if content not in self._known and (numbered := self._numbered(_digest(dated))):
            self._known[content] = numbered
        return self._known.get(content, content)

    def earlier(self, review: Review, ids: dict[str, list[str]]) -> str | None:
        """The next of `earlier_ids` for a row with this content."""
        if not (ids and (theirs := ids.get(content := _content(review)))):
            return None
        turn = self._taken[content] = self._taken.get(content, -1) + 1
        return theirs[turn] if turn < len(theirs) else None

    def _numbered(self, name: str) -> str | None:
        """A name with the count of its uses, or None once the memory for counting is used up."""
        if len(self._repeats) + len(self._known) >= _MOST_REMEMBERED:
            return None
        repeat = self._repeats[name] = self._repeats.get(name, 0) + 1
        return f"{name}:{repeat}"


def _content(review: Review) -> str:
    text = (review.text or "").strip()
    day = (review.created_at or 0) // 86_400
    return _digest(f"{review.business_id}\0{day}\0{text or review.stars}")


def _words(review: Review) -> str:
    return f"{(review.title or '').strip()}\0{(review.text or '').strip()}"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]
