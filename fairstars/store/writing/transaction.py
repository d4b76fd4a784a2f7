"""What the steps of one write share."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from fairstars.formula import Formula
from fairstars.store.session import Session
from fairstars.store.writing.decisions import Decisions


class Fenced(Exception):
    """Settings or decisions have changed, or Redis was flushed: look again, and start over."""


@dataclass
class Transaction:
    """One attempt at a write. Only each commit within it is atomic."""

    session: Session
    formula: Formula
    fences: Sequence[bytes]  # each bucket's, as they were when `formula` was read
    decisions: Decisions
    cause: str
    ids: dict[bytes, str] = field(default_factory=dict)  # by row key
    announced: Container[bytes] = ()  # businesses to leave pending, whether or not they change
    generation: int = 0
    publishing: bool = True
    now: int = 0

    @property
    def repairing(self) -> bool:
        """Trust no total: load every item, and write everything whether or not it has changed."""
        return self.cause == "repair"

    def verify(self) -> None:
        """Raises Fenced if a decision has come that the work so far should have heeded."""
        if not self.decisions.held_still():
            raise Fenced
