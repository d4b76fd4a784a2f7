"""The events on each topic, and the one place where a review is checked."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from fairstars.errors import InvalidEvent
from fairstars.identities import canonical_user
from fairstars.nesting import MAX_NESTING, too_deep

MAX_EVENT_BYTES = 2 * 1024 * 1024
MAX_ID_CHARACTERS = 256
TOO_DEEP = f"the JSON is nested too deeply; the limit is {MAX_NESTING} levels"
# The limit is fixed, not relative to today, so that a replay refuses the same events.
END_OF_TIME = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
# How an event begins that says it is in this format already, so that no mapping applies to it.
OWN_FORM = b'{"fairstars_event":1,'

_Digits = Annotated[int, Meta(description="An integer is read as its digits.")]
_Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARACTERS)] | _Digits
_UserId = Annotated[str, Meta(max_length=MAX_ID_CHARACTERS)] | _Digits
_Time = Annotated[
    str | float | None,
    Meta(description="ISO 8601 (UTC if it has no zone), or epoch s, ms, us or ns; 1970 to 2199."),
]
_Share = Annotated[float, Meta(ge=0, le=1)]


class ReviewEvent(Struct, omit_defaults=True, gc=False):
    """A review, an edit, a delete or vote counts, as published. Unknown fields are ignored."""

    review_id: _Id
    business_id: _Id | None = None
    user_id: _UserId | None = None
    stars: Annotated[float, Meta(ge=1, le=5)] | None = None
    text: str | None = None
    title: str | None = None
    created_at: _Time = None
    updated_at: _Time = None
    helpful_votes: float | None = None
    total_votes: float | None = None
    deleted: bool | None = None
    backfill: Annotated[
        bool | None, Meta(description="Loaded from history: loses every tie with a live event.")
    ] = None


class Review(Struct, omit_defaults=True, gc=False):
    """A checked review. Times are epoch seconds. Its JSON is a valid review event."""

    review_id: str
    business_id: str
    stars: float
    user_id: str | None = None
    text: str | None = None
    title: str | None = None
    created_at: float | None = None
    updated_at: float | None = None
    helpful_votes: int | None = None
    total_votes: int | None = None
    backfill: bool = False


class Deletion(Struct, gc=False):
    """A checked delete. Its JSON is a valid review event."""

    review_id: str
    created_at: float | None = None
    updated_at: float | None = None
    backfill: bool = False
    deleted: bool = True


class VoteCount(Struct, omit_defaults=True, gc=False):
    """A review's current vote counts, checked. Its JSON is a valid review event."""

    review_id: str
    helpful_votes: int
    total_votes: int
    created_at: float | None = None
    updated_at: float | None = None
    backfill: bool = False


Event = Review | Deletion | VoteCount


class Features(Struct, gc=False):
    """Plain measures of a review's text."""

    characters: int
    words: int
    sentences: int
    ari: float
    comparative_index: float


class ScoredReview(Struct, gc=False):
    """A review with the model's predictions. A deleted review gets a tombstone instead."""

    review_id: str
    business_id: str
    user_id: str | None
    stars: float
    predicted_stars: Annotated[float, Meta(ge=1, le=5)] | None
    star_probabilities: Annotated[list[_Share], Meta(min_length=5, max_length=5)] | None
    helpfulness: _Share
    helpful_probability: _Share
    features: Features
    model: str
    consensus: float = 0.0
    user_bias: float | UnsetType = UNSET
    adjusted_stars: float | UnsetType = UNSET


class RatingEvent(Struct, gc=False):
    """A business's rating. A business with no live review gets a tombstone instead."""

    business_id: str
    count: int
    raw: float
    adjusted: float
    ranking: float
    sequence: Annotated[int, Meta(description="Higher in a business's newer event.")]
    cause: Annotated[str, Meta(description="review, bias, moderation, settings or repair.")]


class Unrated(Struct, gc=False):
    """A tombstone in the topic of rating changes: the business has no live review."""

    business_id: str
    deleted: bool = True


class DeadLetter(Struct):
    """A refused event: where it stood, why it was refused, and its bytes (base64 in JSON)."""

    reason: str
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    size: Annotated[int, Meta(description="Bytes in the original value.")]
    truncated: Annotated[bool, Meta(description="The key or value here was cut to fit.")]

    @property
    def name(self) -> str:
        """The letter's key in its topic, which is the same however often it is published."""
        return f"{self.topic}:{self.partition}:{self.offset}"


_decode = msgspec.json.Decoder(ReviewEvent).decode


def decode_event(value: bytes | None, key: bytes | None = None) -> Event:
    """Read an event that is in the event format. Raises InvalidEvent."""
    if value is None:
        if not key:
            raise InvalidEvent("a null value deletes a review, and needs its id as the key")
        return check_event({"review_id": key.decode(errors="replace"), "deleted": True})
    if len(value) <= MAX_EVENT_BYTES and not too_deep(value):
        try:
            return checked(_decode(value))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            pass
    return check_event(parse_json(value))


def encode_event(event: Event | Mapping[str, Any]) -> bytes:
    """JSON that every worker reads alike, whatever its mapping."""
    return OWN_FORM + msgspec.json.encode(event)[1:]


def parse_json(value: bytes) -> Any:
    """Within an event's limits. Raises InvalidEvent."""
    if len(value) > MAX_EVENT_BYTES:
        raise InvalidEvent(f"the event has {len(value):,} bytes; the limit is 2 MiB")
    if too_deep(value):
        raise InvalidEvent(TOO_DEEP)
    try:
        return msgspec.json.decode(value)
    except msgspec.DecodeError as error:
        raise InvalidEvent(str(error)) from None
    except UnicodeDecodeError as error:
        raise InvalidEvent(f"not UTF-8: {error.reason}") from None
    except RecursionError:
        raise InvalidEvent(TOO_DEEP) from None


def check_event(fields: Mapping[str, Any]) -> Event:
    """Check an event that is already parsed. Raises InvalidEvent."""
    try:
        try:
            event = msgspec.convert(fields, ReviewEvent)
        except msgspec.ValidationError:
            event = msgspec.convert(_essentials(fields), ReviewEvent)
    except msgspec.ValidationError as error:
        raise InvalidEvent(str(error)) from None
    return checked(event)


def _essentials(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A fault in the votes, or in the blanked fields of a deleted row, must not lose the event."""
    if not isinstance(fields, Mapping):
        return fields
    if fields.get("deleted") is True:
        return {name: fields[name] for name in Deletion.__struct_fields__ if name in fields}
    if fields.get("stars") is None:  # The votes are then the event itself.
        return dict(fields)
    return {**fields, "helpful_votes": None, "total_votes": None}


def checked(event: ReviewEvent) -> Event:
    """Check what the types alone do not. Raises InvalidEvent."""
    created, updated, user = event.created_at, event.updated_at, event.user_id
    created_at = None if created is None else epoch_seconds(created, "created_at")
    updated_at = None if updated is None else epoch_seconds(updated, "updated_at")
    backfill = event.backfill is True
    id, business = event.review_id, event.business_id
    if not isinstance(id, str):
        id = _digits(id, "review_id")
    if event.deleted:
        return Deletion(id, created_at, updated_at, backfill)
    helpful, total = event.helpful_votes, event.total_votes
    votes: tuple[int, int] | tuple[None, None] = (None, None)
    # A review with impossible votes still counts, without them.
    if helpful is not None and total is not None and 0 <= helpful <= total < 1e9:
        votes = int(helpful), int(total)
    if event.stars is None and total is not None and not (event.text or event.title):
        if votes[0] is None:
            raise InvalidEvent(
                "`helpful_votes` must be from 0 to `total_votes`, and that below 1e9"
            )
        # `created_at` would be the review's, and says nothing of when the votes were counted.
        return VoteCount(id, *votes, None, updated_at, backfill)
    if business is None:
        raise InvalidEvent("`business_id` is required")
    if event.stars is None:
        raise InvalidEvent("`stars` is required")
    if isinstance(user, int):
        user = _digits(user, "user_id")
    elif user and "@" in user:
        user = canonical_user(user)
    return Review(
        id,
        business if isinstance(business, str) else _digits(business, "business_id"),
        event.stars,
        user or None,
        event.text,
        event.title,
        created_at,
        updated_at,
        votes[0],
        votes[1],
        backfill,
    )


def _digits(id: int, field: str) -> str:
    if len(digits := str(id)) > MAX_ID_CHARACTERS:
        raise InvalidEvent(f"`{field}` is longer than {MAX_ID_CHARACTERS} characters")
    return digits


def epoch_seconds(time: str | float, field: str) -> float:
    """Read ISO 8601 or an epoch time in s, ms, us or ns. Raises InvalidEvent."""
    try:
        if isinstance(time, str) and not (len(time) > 8 and time.replace(".", "", 1).isdigit()):
            moment = datetime.fromisoformat(time)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(time)
            if seconds >= 1e11:
                seconds /= 1e3 if seconds < 1e14 else 1e6 if seconds < 1e17 else 1e9
    except (ValueError, OverflowError):
        raise InvalidEvent(f"`{field}` is not ISO 8601 or epoch time: {time!r:.60}") from None
    if not 0 <= seconds < END_OF_TIME:
        raise InvalidEvent(f"`{field}` is outside the years 1970 to 2199: {time!r:.60}")
    return seconds
