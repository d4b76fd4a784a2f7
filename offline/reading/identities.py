"""Who wrote a review, and which review it is, where the file does not say so plainly."""

from hashlib import sha256

from fairstars.events import Review
from fairstars.identities import canonical_user
from offline.reading.values import BLANKS

# Many people share each of these, so as one user they would share one bias.
_NOBODY = BLANKS | {"unknown", "anonymous", "guest", "amazon customer", "a google user"}
_MOST_REMEMBERED = 400_000


def private_user(user: str) -> str | None:
    """None for an anonymous user, and a hash in place of an e-mail address."""
    return None if user.strip().lower() in _NOBODY else canonical_user(user)


class DerivedIds:
    """Review ids for one file that has none. They depend on its content, not on its name."""

    def __init__(self) -> None:
        self._repeats: dict[str, int] = {}
        self._undated: dict[str, str] = {}

    def of(self, review: Review, number: int) -> str:
        author = f"{review.business_id}\0{review.user_id or ''}"
        title, text = (review.title or "").strip(), (review.text or "").strip()
        content = _digest(f"{author}\0{review.created_at}\0{title}\0{text}")
        if review.user_id is None:
            # Two anonymous rows of "5 stars, Great!" are two people.
            return self._numbered(f"{content}:{review.stars:g}") or f"{content}@{number}"
        if review.created_at is not None:
            return content
        # The user's first, second... review of the business, so that a new text is an edit.
        if content not in self._undated and (numbered := self._numbered(_digest(author))):
            self._undated[content] = numbered
        return self._undated.get(content, content)

    def _numbered(self, name: str) -> str | None:
        """A name with the count of its uses, or None once the memory for counting is used up."""
        if len(self._repeats) + len(self._undated) >= _MOST_REMEMBERED:
            return None
        repeat = self._repeats[name] = self._repeats.get(name, 0) + 1
        return f"{name}:{repeat}"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]
