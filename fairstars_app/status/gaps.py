"""Check for records that Kafka no longer has, and that Redis never had or has lost."""

from collections.abc import Iterator

from fairstars.kafka.topic_state import ACCEPTING, Ledger
from fairstars.kafka.topics import open_topics
from fairstars.store.database import Database
from fairstars_app.status.check import Check, check


def gap_checks(database: Database) -> Iterator[Check]:
    ledger = Ledger(database)
    with open_topics(database.settings) as topics:
        missing, doubts = ledger.missing(topics), ledger.read(topics).doubts
    found = f"{'; '.join(missing + doubts)}: {ACCEPTING}"
    yield check("gaps", "none", problem=missing and found, warning=doubts and found)
