"""Merge messages into the items of users or businesses."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from fairstars.text.compiled import exact_kernel


@exact_kernel
def merge_contributions(
    old: np.ndarray, bounds: np.ndarray, messages: np.ndarray, starts: np.ndarray, by_other: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Of each review's item and messages, keep the newest, unless that has no stars: a removal.

    Each row's items and messages are sorted by review, after `other` if `by_other`. Returns the
    new items and their bounds, which of them had a message, and which messages met no item.
    """
    new, ends = np.empty(len(old) + len(messages), old.dtype), np.zeros_like(bounds)
    messaged, unmet = np.zeros(len(new), np.bool_), np.zeros(len(messages), np.bool_)
    end = 0
    for row in range(len(bounds) - 1):
        item, last_item, at, last = bounds[row], bounds[row + 1], starts[row], starts[row + 1]
        while item < last_item or at < last:
            held = item < last_item and (
                at == last or _order(old[item], messages[at], by_other) < 1
            )
            new[end] = old[item] if held else messages[at]
            item, first = item + held, at
            while at < last and _order(new[end], messages[at], by_other) == 0:
                message, best = messages[at], new[end]
                if (message.revision, message.sequence) >= (best.revision, best.sequence):
                    new[end] = message
                unmet[at] = not held and message.stars > 0
                at += 1
            messaged[end] = at > first
            end += new[end].stars > 0
        ends[row + 1] = end
    return new[:end], ends, messaged[:end], unmet


@register_jitable
def _order(one: Any, another: Any, by_other: bool) -> int:
    if by_other and one.other != another.other:
        return -1 if one.other < another.other else 1
    return 0 if one.review == another.review else -1 if one.review < another.review else 1
