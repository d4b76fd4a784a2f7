"""Where moderators' decisions are kept: by their subject's row key, and in one log.

They are few beside reviews, so all are in one bucket, and one command serves a batch.
"""

import msgspec

from fairstars.moderation import Decision, Versioned
from fairstars.store.database import Database
from fairstars.store.keys import Keys
from fairstars.store.layout import decode_row

BUCKET = 0
_VERSION_BYTES = 21

_decode = msgspec.msgpack.Decoder(list[Versioned]).decode


def decisions_key(keys: Keys) -> str:
    return keys.private("decisions", BUCKET)


def log_key(keys: Keys) -> str:
    """A sorted set in which every score is 0, so that members are in the order of versions."""
    return keys.private("decision-log", BUCKET)


def log_entry(versioned: Versioned) -> bytes:
    return versioned[0] + msgspec.json.encode(versioned[1])


def logged(entry: bytes) -> Decision:
    return msgspec.json.decode(entry[_VERSION_BYTES:], type=Decision)


def decisions_in(row: bytes | None) -> list[Versioned]:
    return _decode(decode_row(row).items or b"") if row else []


def decisions_on(database: Database, subject: bytes) -> list[Versioned]:
    return decisions_in(database.ask("HGET", decisions_key(database.keys), subject))


def past_decisions(database: Database, start: int, end: int) -> list[Decision]:
    """The latest first."""
    return list(map(logged, database.ask("ZREVRANGE", log_key(database.keys), start, end - 1)))
