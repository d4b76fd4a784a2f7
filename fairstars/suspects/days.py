"""Windows of whole days in UTC, which are what a moderator can hide."""

from collections.abc import Iterable
from datetime import date, timedelta

DAY_MS = 86_400_000
Days = tuple[int, int]  # the first and the last, counted from 1970


def as_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)


def in_words(days: Days | None) -> str:
    if days is None:
        return "with no date"
    first, last = map(as_date, days)
    return f"on {first}" if first == last else f"from {first} to {last}"


def best_run(gains: Iterable[tuple[int, float]], day_cost: float) -> Days | None:
    """The window with the most gain less the cost of its days, from each day's gain in order."""
    best, most = None, 0.0
    first, previous, total = 0, 0, 0.0
    for day, gain in gains:
        total -= day_cost * (day - previous)
        if total <= 0:
            first, total = day, 0.0
        previous, total = day, total + gain
        if total > most:
            best, most = (first, day), total
    return best
