"""Apply reviews to Redis, and sweep changed biases to businesses."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Raw

from fairstars.events import Deletion, ScoredReview
from fairstars.ratings import Rule
from fairstars.store.database import Database, pages
from fairstars.store.layout import NONE
from fairstars.store.progress import dirty_shards, offset_field, stored_offsets
from fairstars.store.script import MESSAGES_PER_CALL, Call, Message, Script
from fairstars.versions import position

_WIDTH = 8
_EDGES_PER_CALL = 200


class Span(NamedTuple):
    """Offsets of one partition: from the first not yet stored to the one after the last."""

    partition: int
    start: int
    end: int


class Chunk(NamedTuple):
    """Up to MESSAGES_PER_CALL changes, ready for the script, and the records they came from."""

    fields: list[Any]
    span: Span | None

    def residuals(self) -> tuple[int, int]:
        """How many residuals there are, and their sum in thousandths."""
        column = self.fields[6::_WIDTH]
        missing = column.count(NONE)
        return len(column) - missing, sum(column) - missing * NONE


class Written(NamedTuple):
    """`biases` has, for each change, its author's bias in thousandths, or NONE if it is stale.

    `reached` is how far each partition had been stored before, and `edits` counts the versions
    that had ever been replaced.
    """

    batch: Sequence[Chunk]
    biases: list[int]
    reached: dict[int, int]
    edits: int


def chunk(
    changes: Sequence[ScoredReview | Deletion], versions: Sequence[bytes], span: Span | None = None
) -> Chunk:
    """Lay changes out as messages for `put_review` in lua/review.lua."""
    fields: list[Any] = []
    for row, (change, version) in enumerate(zip(changes, versions, strict=True), 1):
        id = change.review_id
        # Redis's MessagePack has no binary type, so the version goes as a string of 21 bytes.
        packed = Raw(b"\xb5" + version)
        if isinstance(change, Deletion):
            fields += (id, row, packed, "", "", 0, NONE, 0)
            continue
        stars, predicted = int(change.stars * 1000 + 0.5), change.predicted_stars
        fields += (
            id,
            row,
            packed,
            change.user_id or "",
            change.business_id,
            stars,
            NONE if predicted is None else stars - int(predicted * 1000 + 0.5),
            int(change.helpfulness * 10000 + 0.5),
        )
    return Chunk(fields, span)


def chunks(changes: Sequence[ScoredReview | Deletion], versions: Sequence[bytes]) -> list[Chunk]:
    """Any number of changes that stand outside the stream's order."""
    size = MESSAGES_PER_CALL
    return list(map(chunk, pages(changes, size), pages(versions, size)))


class Writer:
    """Every method may raise Unavailable or RuleMismatch, and is safe to repeat.

    `reader` names the stream's place in the topic; a replay keeps its own beside the workers'.
    """

    def __init__(self, database: Database, rule: Rule, reader: str = "workers") -> None:
        self.database = database
        self.keys = database.keys
        self.script = Script(database, rule)
        self._reader = reader

    def write(self, batch: Sequence[Chunk]) -> Written:
        """Apply changes in order, up to their businesses' ratings.

        Raises LostWrites if Redis has not seen all that came before a chunk's span.
        """
        if self.keys.sharded:
            return self._write_by_shard(batch)
        replies = self.script.run(
            [Call("0", "put_review", fields, self._named([span])) for fields, span in batch]
        )
        reached: dict[int, int] = {}
        for (_, span), reply in zip(batch, replies, strict=True):
            if span:
                reached.setdefault(span.partition, reply.reached[0])
        biases = [bias for reply in replies for bias in reply.biases]
        return Written(batch, biases, reached, replies[0].edits)

    def _write_by_shard(self, batch: Sequence[Chunk]) -> Written:
        self.script.check_rule()
        answers = self.script.deliver({"put_review": _messages(batch)})["answer"]
        # Writes under a rule that has just ended are not acknowledged, so they are made again.
        self.script.check_rule()
        spans: dict[int, Span] = {}
        for _, span in batch:
            if span:
                spans[span.partition] = spans.get(span.partition, span)._replace(end=span.end)
        named = self._named(spans.values())
        replies = self.script.run(
            [Call(shard, "put_review", [], named) for shard in self.keys.probes if named]
        )
        reached = {p: max(reply.reached[i] for reply in replies) for i, p in enumerate(spans)}
        return Written(
            batch, [bias for _, bias in sorted(answers, key=lambda answer: answer[0])], reached, 0
        )

    def _named(self, spans: Iterable[Span | None]) -> list[tuple[str, int, int]]:
        return [(self._field(span.partition), span.start, span.end) for span in spans if span]

    def _field(self, partition: int) -> str:
        return offset_field(self._reader, self.database.settings.topic, partition)

    def doubtful(self, writes: Sequence[Written]) -> set[str]:
        """Reviews whose change may have been published after a newer version of theirs.

        These were either replaced since `write`, or are stale now and had been stored before,
        by a worker that died before it could make this check.
        """
        sharded, ids, applied = self.keys.sharded, set[str](), list[Message]()
        edits = None if sharded else self.database.ask("HGET", self.keys.summary("0"), "edits")
        for batch, biases, reached, edits_before in writes:
            edited = sharded or int(edits or 0) != edits_before
            if not edited and NONE not in biases:
                continue
            for (id, _, packed, *_), bias in zip(_messages(batch), biases, strict=True):
                if bias == NONE:
                    partition, offset = position(bytes(packed)[1:])
                    if offset < reached.get(partition, 0):
                        ids.add(id)
                elif edited:
                    applied.append((id, packed))
        return ids.union(*self.script.deliver({"check_review": applied})["replaced"])

    def offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        """How far each partition is stored, on every primary."""
        return stored_offsets(self.database, partitions, self._reader)

    def forget_offsets(self, partitions: Iterable[int]) -> None:
        self.database.send(
            ("HDEL", self.keys.summary(shard), self._field(partition))
            for partition in partitions
            for shard in self.keys.probes
        )

    def sweep(self, shards: Iterable[str], wait_ms: int = 0) -> int:
        """One bounded round for users marked at least `wait_ms` ago. Returns the work done."""
        self.script.check_rule()
        replies = self.script.run(
            [Call(shard, "sweep", (_EDGES_PER_CALL, wait_ms)) for shard in shards]
        )
        self.script.deliver({}, replies)
        return sum(reply.work for reply in replies)

    def settle(self) -> None:
        """Sweep until every user who is dirty now has been swept."""
        for _ in range(2):  # A pass that was under way may end by marking its user again.
            marked, shards = self.database.now(), self.keys.shards
            while due := [
                s for s, at in dirty_shards(self.database, shards).items() if at <= marked
            ]:
                for page in pages(shards := due, 256):
                    self.sweep(page)


def _messages(batch: Sequence[Chunk]) -> list[Any]:
    """One message for each change, numbered through the whole batch."""
    messages = [page for fields, _ in batch for page in pages(fields, _WIDTH)]
    for row, message in enumerate(messages):
        message[1] = row
    return messages
