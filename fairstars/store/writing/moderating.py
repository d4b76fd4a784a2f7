"""Store moderators' decisions, and find the reviews that each may cover."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from fairstars.moderation import Decision, Versioned
from fairstars.store.database import pages
from fairstars.store.decisions import BUCKET, decisions_in, decisions_key, log_entry, log_key
from fairstars.store.layout import ITEMS, STAMP_BYTES, Row, decode_row
from fairstars.store.session import Packed
from fairstars.store.writing.arrays import KEY, read_items
from fairstars.store.writing.commit import Commit
from fairstars.store.writing.rounds import NO_STAMP
from fairstars.store.writing.transaction import Transaction

_encode = msgspec.msgpack.encode


def store_decisions(transaction: Transaction, decisions: Sequence[Versioned]) -> None:
    """Raises Fenced."""
    for page in pages(decisions, 200):
        by_subject = defaultdict(list)
        for versioned in page:
            by_subject[versioned[1].subject].append(versioned)
        while not _try_to_store(transaction, by_subject):
            pass
        transaction.decisions.recount()


def _try_to_store(transaction: Transaction, by_subject: dict[bytes, list[Versioned]]) -> bool:
    keys, commit = transaction.session.keys, Commit(transaction)
    rows = transaction.decisions.read(list(by_subject))
    for subject, new in by_subject.items():
        row = rows.get(subject)
        old = dict(decisions_in(row))
        # An erased user's id does not come back with a late copy of the decision.
        joined = old | {at: d for at, d in new if not (at in old and old[at].erased_user)}
        # A stamp keeps its size only above 32 bits.
        stamp = decode_row(row).stamp + 1 if row else 1 << 32
        value = _encode(Row(stamp, items=_encode(sorted(joined.items()))))
        commit.add(BUCKET, "HSET", decisions_key(keys), (subject, value))
        if replaced := [log_entry(each) for each in old.items() if joined[each[0]] != each[1]]:
            commit.add(BUCKET, "ZREM", log_key(keys), replaced)
        entries = [log_entry((at, joined[at])) for at, _ in new]
        commit.add(BUCKET, "ZADD", log_key(keys), [x for entry in entries for x in (0, entry)])
    stamps = [rows.get(subject, NO_STAMP)[:STAMP_BYTES] for subject in by_subject]
    call = commit.call(BUCKET, decisions_key(keys), Packed.of(*by_subject), b"".join(stamps))
    return commit.send([call]) == [b"done"]


def covered_reviews(
    transaction: Transaction, decisions: Sequence[Decision]
) -> Iterator[np.ndarray]:
    """Row keys, in batches."""
    database, found = transaction.session.database, set[bytes]()
    for decision in decisions:
        kind, key = decision.kind, decision.subject
        if kind == "review":
            found.add(key)
            continue
        [row] = database.rows(kind, [key])
        items, _ = read_items(ITEMS[kind], [database.items(key, row)])
        if window := decision.window:
            items = items[(items["written"] >= window.start) & (items["written"] < window.stop)]
        found.update(items["review"].tolist())
    return (np.array(page, KEY) for page in pages(found, 10_000))
