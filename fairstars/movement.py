"""How far ratings move from one model or formula to another."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from fairstars.ratings import Rating, thousandths

FIGURES = ("adjusted", "ranking")
HEADER = (
    *("Rating", "Businesses", "Moved", "First decimal changed", "Percent"),
    *("By 0.1 or more", "By 0.5 or more", "Mean move", "Largest move"),
)
_STEPS = (1, 100, 500)  # thousandths of a star
_LARGEST = 10


@dataclass
class Movement:
    """Counts for one of FIGURES, in constant memory."""

    figure: str
    businesses: int = 0
    new_decimals: int = 0
    total: int = 0
    at_least: list[int] = field(default_factory=lambda: [0] * len(_STEPS))
    largest: list[tuple[int, str, int, int]] = field(default_factory=list)  # move, id, old, new

    @classmethod
    def of(cls, figure: str, pairs: Iterable[tuple[Rating, Rating]]) -> Self:
        movement = cls(figure)
        for old, new in pairs:
            movement.add(old, new)
        return movement

    def add(self, before: Rating, after: Rating) -> None:
        old, new = (thousandths(getattr(rating, self.figure)) for rating in (before, after))
        self.businesses += 1
        self.new_decimals += (old + 50) // 100 != (new + 50) // 100
        self.total += (move := abs(new - old))
        for step in range(bisect_right(_STEPS, move)):
            self.at_least[step] += 1
        if move:
            keep = heapq.heappush if len(self.largest) < _LARGEST else heapq.heappushpop
            keep(self.largest, (move, before.business_id, old, new))

    def row(self) -> tuple[str | int | float, ...]:
        """The columns of HEADER."""
        moved, *far = self.at_least
        count, most = max(self.businesses, 1), max(self.largest, default=(0,))[0]
        decimals = self.new_decimals, 100 * self.new_decimals / count
        stars = self.total / count / 1000, most / 1000
        return self.figure, self.businesses, moved, *decimals, *far, *stars
