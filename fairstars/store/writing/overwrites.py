"""A token that changes before any commit that may replace a version of a review.

While it holds still, every review that was written is new, and nobody can have overtaken one. A
history is then loaded without a second look at each review. A primary that loses a change of the
token also loses the later offsets of that write, whose replay changes it again.
"""

import secrets

from fairstars.store.session import Session

_BUCKET = 0


def note_overwrite(session: Session) -> None:
    key = session.keys.private("overwrites", _BUCKET)
    session.send([(session.primaries[_BUCKET], ("SET", key, secrets.token_hex(8)))])


def last_overwrite(session: Session) -> bytes:
    """A token that is missing is made anew, so that none ever comes back."""
    key, primary = session.keys.private("overwrites", _BUCKET), session.primaries[_BUCKET]
    commands = ("SET", key, secrets.token_hex(8), "NX"), ("GET", key)
    return session.send([(primary, command) for command in commands])[1] or b""
