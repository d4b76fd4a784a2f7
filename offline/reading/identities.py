"""Which review each row is. No two reviews may end up under one id."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count, islice
from typing import NamedTuple, Protocol

from fairstars.errors import FairstarsError
from fairstars.events import Event, Review
from fairstars.mapping.names import plain
from offline.reading.columns import Columns
from offline.reading.derived_ids import DerivedIds, earlier_ids
from offline.reading.report import Report

_FIRST_ROWS = 200
_MOST_REMEMBERED = 400_000

# Hashes of a review's business, user, date of writing, and text or else stars; None for a gap.
_Traits = tuple[int | None, ...]


class Read(NamedTuple):
    """A row's event. `review` is the review that it is about, if the row has one."""

    number: int
    event: Event
    review: Review | None
    has_id: bool


class Loaded(Protocol):
    def counted(self) -> Iterable[Review]: ...
    def of_release_0_1(self) -> Iterable[Review]: ...


class Identities:
    """The ids of all the files of one command."""

    def __init__(self, loaded: Loaded | None = None) -> None:
        self._loaded = loaded
        self._counted: dict[str, _Traits] = {}  # ids that are numbers, which every export has
        self._unread = loaded

    def assign(self, rows: Iterator[Read], columns: Columns, report: Report) -> Iterator[Event]:
        """One file's events, under their final ids. Raises FairstarsError."""
        head, failure = list[Read](), None
        try:
            head.extend(islice(rows, _FIRST_ROWS))
        except FairstarsError as error:
            failure = error
        file = _File(columns, report)
        if file.ids_are_anothers(head):
            name = columns.mapping["review_id"]
            report.say(
                f"different reviews share one {name!r}, so ids are derived; "
                f"if those rows are edits, pass --column review_id={name}"
            )
        elif not columns.is_chosen("review_id") and (suffix := self._suffix(head, file)):
            file.suffix = suffix
            report.say(
                f"another export has the same ids for other reviews, so these end in {suffix}"
            )
        derived = DerivedIds()
        for number, event, review, has_id in chain(head, () if failure else rows):
            if review and not (has_id and file.has_ids):
                id = derived.of(review, number, "updated_at" in columns.mapping)
                event.review_id = derived.earlier(review, self._earlier_ids) or id
            elif not file.trusted:
                if event.review_id.isdigit():
                    event.review_id += file.suffix
                if review:
                    file.note(number, event.review_id, review, self._counted)
            yield event
        if failure:
            raise failure
        room = max(0, _MOST_REMEMBERED - len(self._counted))
        self._counted.update(islice(((i, t) for i, t in file.seen.items() if _is_count(i)), room))

    def _suffix(self, head: list[Read], file: "_File") -> str:
        """The first under which this file's ids are free, or already its own."""
        ours = {
            row.event.review_id: _traits(row.review)
            for row in head
            if row.review and row.has_id and row.event.review_id.isdigit()
        }
        if ours and self._unread and not file.is_events:
            loaded, self._unread = self._unread.counted(), None
            for review in loaded:
                if len(self._counted) < _MOST_REMEMBERED or review.review_id in self._counted:
                    self._counted[review.review_id] = _traits(review)
        for suffix in chain([""], (f"~{n}" for n in count(2))):
            theirs = ((ours[id], self._counted.get(id + suffix)) for id in ours)
            differing = [_differ(one, other) for one, other in theirs if other]
            if sum(differing) * 2 <= len(differing) or sum(differing) <= file.is_events:
                break
        return suffix

    @cached_property
    def _earlier_ids(self) -> dict[str, list[str]]:
        return earlier_ids(self._loaded.of_release_0_1() if self._loaded else ())


class _File:
    """Watches for one id on different reviews."""

    def __init__(self, columns: Columns, report: Report) -> None:
        self.has_ids, self.suffix = True, ""
        self.trusted = columns.is_chosen("review_id")
        # In the event format an id is a promise, and an edit may change everything else.
        self.is_events = columns.are_fields and columns.is_json
        self.seen: dict[str, _Traits] = {}
        self._columns, self._report = columns, report

    def ids_are_anothers(self, head: list[Read]) -> bool:
        """A column that is only called `id` may well be the product's."""
        if self.trusted or plain(self._columns.mapping.get("review_id", "")) != "id":
            return False
        last: dict[str, _Traits] = {}
        repeats = []
        for _, event, review, has_id in head:
            if review and has_id:
                if earlier := last.get(event.review_id):
                    repeats.append(
                        _differ(earlier, _traits(review)) and earlier[0] == _traits(review)[0]
                    )
                last[event.review_id] = _traits(review)
        self.has_ids = sum(repeats) * 2 <= len(repeats)
        return not self.has_ids

    def note(self, number: int, id: str, review: Review, others: dict[str, _Traits]) -> None:
        if self.is_events and not _is_count(id):
            return
        traits, earlier = _traits(review), self.seen.get(id) or others.get(id)
        if earlier and not self.is_events:
            if _differ(earlier, traits, by_date=_is_count(id)):
                name = self._columns.mapping["review_id"]
                raise FairstarsError(
                    f"{self._report.unit} {number}: another review has the id {id!r:.60}. Pass "
                    f"--column review_id= to derive ids, or, for edits, --column review_id={name}"
                )
            if id in self.seen:
                self._report.doubt(number, "an earlier row has its id, so the two are one review")
        if earlier or len(self.seen) < _MOST_REMEMBERED:
            self.seen[id] = traits


def _is_count(id: str) -> bool:
    return id.partition("~")[0].isdigit()


def _traits(review: Review) -> _Traits:
    user, written = review.user_id, review.created_at
    text = hash(review.text or review.stars)
    return (
        hash(review.business_id),
        (user and hash(user)) or None,
        (written and hash(written)) or None,
        text,
    )


def _differ(one: _Traits, other: _Traits, by_date: bool = True) -> bool:
    """Whether two rows are plainly different reviews, rather than one and its edit."""
    business, user, written, text = (
        None if a is None or b is None else a != b for a, b in zip(one, other, strict=True)
    )
    if user is False:
        return bool(business and text)
    return [business, user, written and by_date, text].count(True) >= 2
