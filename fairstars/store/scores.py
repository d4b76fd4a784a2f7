"""How leaderboards and indexes order their members, each by one number that a double can hold.

Those of an index take numbers or NumPy arrays alike.
"""

from typing import Any

# A leaderboard keeps businesses of unlike size apart, so that a least count skips whole tiers.
TIERS = (1, 10, 100, 1000)
TIER, _VALUE = 1 << 48, 1 << 32
STAR = 1 << 44


def leader_score(value: int, count: int) -> int:
    """By tier, then by `value` in thousandths, then by count. 0 means not listed."""
    tier = 0
    for least in TIERS[1:]:
        tier += count >= least
    return (value > 0) * (tier * TIER + value * _VALUE + count)


def count_of(score: int) -> int:
    return score % _VALUE


def star_of(stars: Any) -> Any:
    """The whole star of so many thousandths. A half star counts with the star above."""
    return (stars + 500) // 1000


def index_score(stars: Any, value: Any) -> Any:
    """By whole star, so that a filter is a range, and then by `value`."""
    return star_of(stars) * STAR + value
