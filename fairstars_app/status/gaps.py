"""Check for records that Kafka no longer has, and that Redis never had or has lost."""

from collections.abc import Iterator

from fairstars.kafka.topic_state import ACCEPTING, Ledger, TopicState
from fairstars.kafka.topics import Topics, open_topics
from fairstars.store.database import Database
from fairstars_app.status.check import Check, check


class _ReadOnlyLedger(Ledger):
    def read(self, topics: Topics) -> TopicState:
        """Notes that Redis lacks are recovered from Kafka, and left for a worker to store."""
        stored = self._database.ask("EXISTS", self._key)
        return super().read(topics) if stored else self._recover(topics)


def gap_checks(database: Database) -> Iterator[Check]:
    ledger = _ReadOnlyLedger(database)
    with open_topics(database.settings) as topics:
        missing, doubts = ledger.missing(topics), ledger.read(topics).doubts
    found = f"{'; '.join(missing + doubts)}: {ACCEPTING}"
    yield check("gaps", "none", problem=missing and found, warning=doubts and found)
