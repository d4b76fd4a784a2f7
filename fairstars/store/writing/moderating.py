"""Store moderators' decisions, and find the reviews that each may cover."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from fairstars.moderation import Decision, Versioned
from fairstars.store.database import pages
from fairstars.store.decisions import BUCKET, decisions_in, decisions_key, log_entry, log_key
from fairstars.store.layout import ITEMS, Row, decode_row
from fairstars.store.session import script
from fairstars.store.writing.arrays import KEY, read_items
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
    session, rows = transaction.session, transaction.decisions.read(list(by_subject))
    table, log = decisions_key(session.keys), log_key(session.keys)
    stamps, commands = [], list[tuple[str, str, Sequence[object]]]()
    for subject, new in by_subject.items():
        row = rows.get(subject)
        old = dict(decisions_in(row))
        # An erased user's id does not come back with a late copy of the decision.
        joined = old | {at: d for at, d in new if not (at in old and old[at].erased_user)}
        stamps.append(decode_row(row).stamp if row else 0)
        # A stamp keeps its size only above 32 bits.
        value = Row(max(stamps[-1] + 1, 1 << 32), items=_encode(sorted(joined.items())))
        commands.append(("HSET", table, (subject, _encode(value))))
        if replaced := [log_entry(each) for each in old.items() if joined[each[0]] != each[1]]:
            commands.append(("ZREM", log, replaced))
        entries = [log_entry((at, joined[at])) for at, _ in new]
        commands.append(("ZADD", log, [x for entry in entries for x in (0, entry)]))
    call = script(
        "commit",
        # With no new items, the script looks for no removals.
        (session.keys.summary(BUCKET), table, table, *(key for _, key, _ in commands)),
        *(transaction.fences[BUCKET], 0, b"", np.array(stamps, "<i8").tobytes()),
        *(len(by_subject), *by_subject),
        *(x for verb, _, rest in commands for x in (verb, len(rest), *rest)),
    )
    return transaction.commit([(session.primaries[BUCKET], call)]) == [b"done"]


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
        items = read_items(ITEMS[kind], database.items(key, row))
        if window := decision.window:
            items = items[(items["written"] >= window.start) & (items["written"] < window.stop)]
        found.update(items["review"].tolist())
    return (np.array(page, KEY) for page in pages(found, 10_000))
