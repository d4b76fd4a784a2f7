"""What Redis notes about the topics: which one its offsets count in, its gaps, and key placement.

Each of the workers' commits carries a copy, without the gaps, so the notes outlive a flush.
"""

import time
from collections.abc import Callable, Iterable, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.raw_io import kept_from
from fairstars.kafka.topics import Topics, commit_note
from fairstars.store.database import Database
from fairstars.store.progress import stored_offsets
from fairstars.store.session import swap

ACCEPTING = "publish those events again if you have them, then run `fairstars gaps --accept`"

_FORMAT = 1


class TopicState(Struct, frozen=True, omit_defaults=True):
    format: int
    topic_id: str | None = None
    partitions: int = 0
    replaced: bool = False  # The store was partly made from an earlier topic of this name.
    stale_offsets: int = 0  # In so many partitions, the stored offsets are still that topic's.
    key_partitions: dict[str, tuple[str, int]] = {}  # for each output topic, its id and the count
    expired: dict[int, tuple[int, int]] = {}  # for each partition, the offsets around its gaps
    accepted: dict[int, int] = {}  # Gaps below these offsets are settled.
    lost: list[str] = []
    doubts: list[str] = []

    def for_commit(self) -> str:
        """A commit's metadata, which brokers limit to 4 KB."""
        kept = replace(self, expired={}, accepted={}, lost=[], doubts=[])
        return msgspec.json.encode(kept).decode()

    def with_expired(self, gaps: Mapping[int, tuple[int, int]]) -> "TopicState":
        expired = dict(self.expired)
        for partition, (start, end) in gaps.items():
            if (start := max(start, self.accepted.get(partition, 0))) < end:
                first, last = expired.get(partition, (start, end))
                expired[partition] = min(first, start), max(last, end)
        return replace(self, expired=expired)


class Ledger:
    """Any number of processes may use it at once. Every method may raise Unavailable."""

    def __init__(self, database: Database) -> None:
        self.state = TopicState(_FORMAT)  # as last read
        self._database = database
        self._topic = database.settings.topic
        self._key = f"{database.settings.redis_prefix}:topic:{self._topic}"

    def read(self, topics: Topics) -> TopicState:
        """Writes nothing. Notes that Redis lacks come from Kafka, and a worker will store them."""
        self.state = self._parse(topics, self._database.ask("GET", self._key))
        return self.state

    def _parse(self, topics: Topics, text: bytes | None) -> TopicState:
        state = (
            self._recover(topics) if text is None else msgspec.json.decode(text, type=TopicState)
        )
        if state.format > _FORMAT:
            raise FairstarsError(f"{self._key} is from a later release: upgrade")
        return state

    def noted_topic_id(self) -> str | None:
        """The topic that workers last found, without asking Kafka."""
        text = self._database.ask("GET", self._key)
        return msgspec.json.decode(text, type=TopicState).topic_id if text else None

    def _change(self, topics: Topics, change: Callable[[TopicState], TopicState]) -> TopicState:
        while True:
            text = self._database.ask("GET", self._key)
            old = self._parse(topics, text)
            new = change(old)
            if text is None:
                done = self._database.ask("SET", self._key, msgspec.json.encode(new), "NX")
            else:
                done = new == old or swap(self._database, self._key, text, msgspec.json.encode(new))
            if done:
                self.state = new
                return new

    def _recover(self, topics: Topics) -> TopicState:
        state = self.state
        if state.topic_id is None:
            for tp, commit in topics.group_offsets(topics.settings.group).items():
                if tp.topic == self._topic:
                    state = commit_note(commit.metadata, TopicState) or state
        lost = f"Redis has lost the events of an earlier topic named {self._topic}"
        return replace(state, lost=[lost]) if state.replaced else state

    def follow(
        self,
        topics: Topics,
        topic_id: str,
        partitions: int,
        known_ends: Mapping[int, int],
        forget_offsets: Callable[[Iterable[int]], None],
    ) -> None:
        """Have the workers' stored offsets count in this topic, and not in an earlier one.

        `known_ends` are the earlier topic's, if the caller saw them.
        """

        def change(state: TopicState) -> TopicState:
            if state.topic_id == topic_id:
                return replace(state, partitions=max(partitions, state.partitions))
            stored = stored_offsets(self._database, range(state.partitions or partitions))
            if state.topic_id is None:
                ends = topics.ends(self._topic)
                if all(at <= ends.get(partition, 0) for partition, at in stored.items()):
                    return replace(state, topic_id=topic_id, partitions=partitions)
            ended = self._after_deletion(state, stored, known_ends)
            return replace(ended, topic_id=topic_id, partitions=partitions)

        if stale := self._change(topics, change).stale_offsets:
            forget_offsets(range(stale))
            self._change(topics, lambda state: replace(state, stale_offsets=0))

    def _after_deletion(
        self, state: TopicState, stored: Mapping[int, int], ends: Mapping[int, int]
    ) -> TopicState:
        unread = {p: (stored.get(p, 0), end) for p, end in ends.items()}
        gaps = state.with_expired(unread).expired
        found = (
            f"{self._topic} was found made anew at {time.strftime('%F %H:%M', time.gmtime())} UTC"
        )
        read_to = ", ".join(f"{partition}:{at}" for partition, at in stored.items())
        return replace(
            state,
            replaced=state.replaced or bool(gaps) or any(stored.values()),
            stale_offsets=max(len(stored), state.stale_offsets),
            expired={},
            accepted={},
            lost=state.lost
            + [f"{found}, and Redis lacks the old one's {_ranges(gaps)}"] * bool(gaps),
            doubts=[f"{found}, and any event past the old one's offsets {read_to} is not rated"],
        )

    def note_expired(self, topics: Topics, gaps: Mapping[int, tuple[int, int]]) -> None:
        self._change(topics, lambda state: state.with_expired(gaps))

    def missing(self, topics: Topics) -> list[str]:
        """What Kafka no longer has and Redis lacks, in words, less what has been accepted."""
        state = self._with_unread(topics, self.read(topics))
        if not state.expired:
            return state.lost
        return [
            *state.lost,
            f"Redis lacks expired events of {self._topic}: {_ranges(state.expired)}",
        ]

    def accept(self, topics: Topics) -> None:
        """Stop reporting the gaps that there are now."""

        def change(state: TopicState) -> TopicState:
            ends = {p: end for p, (_, end) in self._with_unread(topics, state).expired.items()}
            return replace(state, accepted=state.accepted | ends, expired={}, lost=[], doubts=[])

        self._change(topics, change)

    def _with_unread(self, topics: Topics, state: TopicState) -> TopicState:
        """Add the gaps that no worker has come to yet."""
        if state.stale_offsets or state.topic_id not in (None, topics.id(self._topic)):
            return state
        starts = topics.starts(self._topic)
        stored = stored_offsets(self._database, starts)
        return state.with_expired(expired_between(topics, stored, starts))

    def key_partitions(self, topics: Topics, topic: str) -> int:
        """How many partitions a compacted topic's keys are spread over: as many as at first.

        A key that moved to an added partition would leave its old event behind for ever.
        """
        id = topics.id(topic)

        def change(state: TopicState) -> TopicState:
            if state.key_partitions.get(topic, (None,))[0] == id:
                return state
            noted = id, _partitions_in_use(topics.ends(topic))
            return replace(state, key_partitions=state.key_partitions | {topic: noted})

        return self._change(topics, change).key_partitions[topic][1]


def expired_between(
    topics: Topics, reached: Mapping[int, int], starts: Mapping[int, int]
) -> dict[int, tuple[int, int]]:
    """Offsets from `reached` to `starts`, less those that a purge has moved further on."""
    kept = kept_from(topics.settings, {p: at for p, at in starts.items() if reached[p] < at})
    return {p: (reached[p], end) for p, end in kept.items() if reached[p] < end}


def _partitions_in_use(ends: Mapping[int, int]) -> int:
    """With no note to go by: all, unless the last ones are too empty for that to be chance."""
    used = sum(map(bool, ends.values()))
    chance = (used / len(ends)) ** sum(ends.values())
    return used if chance < 0.001 and all(ends[p] for p in range(used)) else len(ends)


def _ranges(gaps: Mapping[int, tuple[int, int]]) -> str:
    return ", ".join(
        f"partition {partition} offsets {start} to {end - 1}"
        for partition, (start, end) in sorted(gaps.items())
    )
