"""What the user step and the business step share: items, their overflow, and the commit."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from fairstars.store.keys import KEY_BYTES, OwnerKind
from fairstars.store.layout import BUSINESS_ITEM, ITEMS
from fairstars.store.writing.arrays import (
    NO_STRINGS,
    as_strings,
    blank,
    order_by,
    pack_items,
    strings,
    take,
)
from fairstars.store.writing.frames import Frames
from fairstars.store.writing.kernels import rows as fields
from fairstars.store.writing.kernels.contributions import Items, merge_contributions
from fairstars.store.writing.kernels.memory import Strings
from fairstars.store.writing.kernels.overflows import frame_overflow_reads, replace_overflows
from fairstars.store.writing.kernels.summaries import follow_owners
from fairstars.store.writing.kernels.words import COUNTERS
from fairstars.store.writing.public import Figures
from fairstars.store.writing.reviews import Messages
from fairstars.store.writing.rounds import MESSAGES_A_CALL, Round, rounds
from fairstars.store.writing.transaction import Transaction

# Past this many, a row's items move to a hash of their own, and a write reads only those it needs.
# That has a field for each review; but a user's vote depends on all their reviews of a business,
# so a user's has one for each business.
MOST_INLINE_ITEMS = 32
_GROUP_OF: dict[str, Any] = {
    "business": itemgetter(slice(KEY_BYTES)),
    "user": itemgetter(slice(KEY_BYTES, 2 * KEY_BYTES)),
}


class Merge:
    """A round's items: `old` as they were read, and `new` with its messages applied.

    A row with an overflow has only the groups that have a message, unless it is in `whole`. The
    totals of a `complete` row are summed anew. Those of a large row that may be changing meanwhile
    should not be, as its commit would keep failing.
    """

    def __init__(
        self,
        current: Round,
        messages: Messages,
        whole: np.ndarray | bool = False,
        *,
        recounting: bool = True,
    ) -> None:
        self.round, self._layout = current, ITEMS[current.kind]
        self._by_other = current.kind == "user"
        self.sent = Items(take(messages.items, current.taken), current.starts)
        self.spilled = current.heads["spilled"].copy()
        self.complete = ~self.spilled | (recounting and current.transaction.repairing)
        overflows = self._read_overflows(self.complete | whole)
        self.old = Items(*current.items(fields.ITEMS, self._layout, overflows))

        room = len(self.old.items) + len(current.taken)
        new = Items(blank(BUSINESS_ITEM, room), np.empty_like(current.starts))
        messaged, self.met = np.empty(room + 1, bool), np.empty_like(current.taken)
        merge_contributions(self.old, self.sent, self._by_other, new, messaged, self.met)
        count = new.bounds[-1]
        self.new, self.messaged = Items(new.items[:count], new.bounds), messaged[:count]

    def held(self) -> tuple[np.ndarray, np.ndarray]:
        """Which of the `sent` messages met a stored item, and those items."""
        return self.met >= 0, take(self.old.items, self.met[self.met >= 0])

    def _read_overflows(self, whole: np.ndarray) -> Strings:
        """The items of each row that has an overflow."""
        if not len(spilled := self.spilled.nonzero()[0]):
            return NO_STRINGS
        current, session = self.round, self.round.transaction.session
        # A message that only touches its row names no review, and comes before the others.
        changing = self.sent.items["review"][current.starts[1:] - 1] != b""
        parts = (self.spilled & changing & ~whole).nonzero()[0]
        reads = Frames(200 * len(current.taken), current.words)
        reads.write(frame_overflow_reads, current.packed, parts, self.sent, self._by_other)
        calls, asked, found = reads.calls(session.primaries), parts.tolist(), {}
        for row in (self.spilled & whole).nonzero()[0].tolist():
            key = current.keys[row]
            if 0 < current.before["size"][row] <= MESSAGES_A_CALL:
                asked.append(row)
                primary = session.primaries[current.heads["bucket"][row]]
                calls.append((primary, ("HVALS", session.keys.of_row("overflow", key))))
            else:
                found[row] = session.database.overflow(key).values()
        found.update(zip(asked, session.send(calls), strict=True))
        group_of = _GROUP_OF[current.kind]
        groups = (filter(None, found.get(row, ())) for row in spilled.tolist())
        return strings([b"".join(sorted(theirs, key=group_of)) for theirs in groups])

    def commit(
        self, figures: Figures, pending: np.ndarray, months: Strings = NO_STRINGS
    ) -> np.ndarray:
        """Write the rows, once their states are final, and leave some pending.

        Returns which are done. Raises Fenced.
        """
        current, transaction = self.round, self.round.transaction
        sizes, forced = current.states["size"], np.zeros(len(pending), bool)
        as_strings(current.states)[sizes == 0] = b""
        spilled = self.spilled | (sizes > MOST_INLINE_ITEMS)
        if len(large := spilled.nonzero()[0]):
            current.script.write(
                *(replace_overflows, current.packed, large, self.old, self.new),
                *(self._by_other, self._layout.size, forced),
            )
        current.put(pack_items(self._layout, *self.new), months, spilled=spilled, forced=forced)
        current.script.write(
            *(follow_owners, current.packed, figures.summaries, self.sent, pending),
            *(figures.in_commit(), np.empty(len(COUNTERS), np.int64)),
            *(transaction.repairing, transaction.now),
        )
        return current.commit(self.sent.items, (self.met < 0) & (self.sent.items["stars"] > 0))


def merges(
    transaction: Transaction, kind: OwnerKind, messages: Messages
) -> Iterator[tuple[Round, Messages]]:
    """Rounds for messages in any order, each with the messages in the order that it needs."""
    items = messages.items
    within = (items["other"], items["review"]) if kind == "user" else (items["review"],)
    ordered = messages.only(order_by(messages.owners, *within))
    return ((current, ordered) for current in rounds(transaction, kind, ordered.owners))
