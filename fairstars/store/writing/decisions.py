"""Read moderators' decisions during a write, and see afterwards that they held still."""

from collections.abc import Sequence

import numpy as np

from fairstars.moderation import Versioned
from fairstars.store.database import pages
from fairstars.store.decisions import BUCKET, decisions_in, decisions_key, log_key
from fairstars.store.session import Session


class Decisions:
    """A decision is stored before the reviews that it covers are looked for. So either that look
    finds a review that is being written, or its writer's `held_still` finds the decision.

    `count` is how many there were when last counted. While that is 0, nothing is read.
    """

    def __init__(self, session: Session, count: int) -> None:
        self.count = count
        self._session = session
        self._asked: list[np.ndarray] = []
        self._found: dict[bytes, bytes] = {}

    def of(self, subjects: np.ndarray) -> dict[bytes, list[Versioned]]:
        """The decisions on those of some row keys that have any."""
        self._asked.append(subjects)
        if not self.count:
            return {}
        found = self.read(list(set(subjects.tolist())))
        self._found = found | self._found
        return {key: decisions_in(row) for key, row in found.items()}

    def read(self, subjects: Sequence[bytes]) -> dict[bytes, bytes]:
        session, asked = self._session, list(pages(subjects))
        key, primary = decisions_key(session.keys), session.primaries[BUCKET]
        replies = session.send([(primary, ("HMGET", key, *page)) for page in asked])
        rows = (row for reply in replies for row in reply)
        return {subject: row for subject, row in zip(subjects, rows, strict=True) if row}

    def held_still(self) -> bool:
        if not self._asked:
            return True
        before, asked, found = self.count, self._asked, self._found
        self._asked, self._found = [], {}
        self.recount()
        return self.count == before or self.read(list({*np.concatenate(asked).tolist()})) == found

    def recount(self) -> None:
        session = self._session
        [self.count] = session.send([(session.primaries[BUCKET], ("ZCARD", log_key(session.keys)))])
