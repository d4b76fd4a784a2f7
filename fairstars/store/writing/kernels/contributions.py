"""Merge messages into the items of users or businesses."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fairstars.store.layout import BUSINESS_ITEM
from fairstars.store.writing.kernels.compiling import Mask, Numbers, kernel, of, step
from fairstars.store.writing.kernels.memory import bytes_of, compare

Contributions = Annotated[np.ndarray, of(BUSINESS_ITEM)]


class Items(NamedTuple):
    """Row r has `items[bounds[r]:bounds[r + 1]]`."""

    items: Contributions
    bounds: Numbers

    def of(self, row: int) -> np.ndarray:
        return self.items[self.bounds[row] : self.bounds[row + 1]]


@kernel
def merge_contributions(
    stored: Items, sent: Items, by_other: bool, merged: Items, messaged: Mask, met: Numbers
) -> None:
    """Of each review's item and messages, keep the newest, unless that has no stars: a removal.

    Each row's items and messages are sorted by review, after `other` if `by_other`. `merged` needs
    room for them all. Sets which of its items had a message, and which stored item each message
    met, or -1.
    """
    (old, bounds), (messages, starts), (new, ends) = stored, sent, merged
    end = ends[0] = 0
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
                met[at] = item - 1 if held else -1
                at += 1
            messaged[end] = at > first
            end += new[end].stars > 0
        ends[row + 1] = end


@step
def _order(one: Any, another: Any, by_other: bool) -> int:
    order = compare(bytes_of(one, "other"), bytes_of(another, "other")) if by_other else 0
    return order or compare(bytes_of(one, "review"), bytes_of(another, "review"))
