"""Who wrote a review, and which review it is, where the file does not say so plainly."""

import re
from hashlib import sha256

from fairstars.events import Review
from offline.reading.values import BLANKS

# Many people share each of these, so as one user they would share one bias.
_NOBODY = BLANKS | {"unknown", "anonymous", "guest", "amazon customer", "a google user"}
_ADDRESS = re.compile(r"[^\s<>@]+@[^\s<>@]+")
_MOST_REMEMBERED = 200_000


def private_user(user: str) -> str | None:
    """None for an anonymous user, and a hash in place of an e-mail address."""
    lower = user.strip().lower()
    if lower in _NOBODY:
        return None
    if "@" in user and (address := _ADDRESS.search(lower)):
        return _digest(address[0])
    return user


class DerivedIds:
    """Review ids for one file that has none. They depend on its content, not on its name."""

    def __init__(self) -> None:
        self._repeats: dict[str, int] = {}

    def of(self, review: Review, number: int) -> str:
        content = (
            f"{review.business_id}\0{review.user_id or ''}\0{review.created_at}\0"
            f"{review.title or ''}\0{review.text or ''}"
        )
        if review.user_id is not None:
            return _digest(content)
        # Two anonymous rows of "5 stars, Great!" are two people, so repeats are numbered. Once
        # the memory for that is used up, the row's place in the file tells them apart.
        digest = _digest(f"{content}\0{review.stars}")
        if digest not in self._repeats and len(self._repeats) >= _MOST_REMEMBERED:
            return f"{digest}@{number}"
        repeat = self._repeats[digest] = self._repeats.get(digest, 0) + 1
        return digest if repeat == 1 else f"{digest}-{repeat}"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]
