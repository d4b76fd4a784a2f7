"""What the steps of one write share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fairstars.formula import Formula
from fairstars.store.session import Call, Session
from fairstars.store.writing.decisions import Decisions
from fairstars.store.writing.ids import Ids


class Fenced(Exception):
    """Settings or decisions have changed, or Redis was flushed: look again, and start over."""


@dataclass
class Transaction:
    """One attempt at a write. Only each commit within it is atomic."""

    session: Session
    formula: Formula
    fences: tuple[bytes, ...]  # each bucket's, as they were when `formula` was read
    decisions: Decisions
    cause: str
    ids: Ids = field(default_factory=Ids)
    announced: int = 0  # Businesses among so many first `ids` are left pending, changed or not.
    renewing: bool = False  # Every row is published, and every business announced.
    generation: int = 0
    publishing: bool = True
    now: int = 0

    @property
    def repairing(self) -> bool:
        """Trust no total: load every item, and write everything whether or not it has changed."""
        return self.cause == "repair"

    def commit(self, calls: Sequence[Call]) -> list[Any]:
        """Send calls of lua/commit.lua. Raises Fenced."""
        if b"fenced" in (replies := self.session.send(calls)):
            raise Fenced
        return replies

    def verify(self) -> None:
        """Raises Fenced if a decision has come that the work so far should have heeded."""
        if not self.decisions.held_still():
            raise Fenced
