"""Share the topic's partitions with the other workers, and commit what has been acknowledged."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from msgspec.structs import replace

from fairstars.errors import FairstarsError
from fairstars.kafka.topic_state import Ledger
from fairstars.kafka.topics import is_commit_for
from fairstars.settings import Settings
from streams.kafka.librdkafka import configuration, describe, is_refusal
from streams.kafka.source import Source
from streams.kafka.threads import ClientThread
from streams.retry import note_outage

log = logging.getLogger(__name__)

_COMMIT_SECONDS = 0.2
_DRAIN_SECONDS = _LEAVE_SECONDS = 2

_Commit = tuple[dict[int, int], str]


class Group:
    """This member fetches nothing itself, so it answers a rebalance however full the agent is."""

    def __init__(self, settings: Settings, source: Source, ledger: Ledger) -> None:
        self._settings, self._source, self._ledger = settings, source, ledger
        self._loop, self._thread = asyncio.get_running_loop(), ClientThread("group")
        self._assigned: list[int] | None = None
        self._reading = self._leaving = False
        self._committed: _Commit | None = None
        session_ms = int(settings.session_seconds * 1000)
        self._consumer = Consumer(
            configuration(settings)
            | {
                "group.id": settings.group,
                "enable.auto.commit": False,
                "partition.assignment.strategy": "roundrobin",
                "session.timeout.ms": session_ms,
                "heartbeat.interval.ms": min(1000, session_ms // 3),
                "max.poll.interval.ms": session_ms + 20_000,
            }
        )
        self._consumer.subscribe([settings.topic], self._on_assign, self._on_revoke)

    async def run(self) -> None:
        """Waits out outages. Raises FairstarsError if Kafka refuses this member."""
        began = time.monotonic()
        while True:
            try:
                message = await self._thread.run(self._consumer.poll, _COMMIT_SECONDS)
                if message is not None and message.error():
                    raise KafkaException(message.error())
                if self._assigned is not None:
                    await (self._commit_if_due() if self._reading else self._resume(self._assigned))
            except KafkaException as raised:
                self._judge(raised.args[0])
            silence = time.monotonic() - (self._source.heard_at or began)
            if silence > self._settings.session_seconds + 5:
                note_outage(f"the consumer group {self._settings.group} does not answer")

    async def leave(self) -> None:
        """Commit and go, once `run` has ended. In an outage, the session is left to expire."""
        self._leaving = True
        with suppress(TimeoutError, KafkaException):
            async with asyncio.timeout(_LEAVE_SECONDS):
                await self._thread.run(self._consumer.close)
        self._thread.close()

    def _judge(self, error: Any) -> None:
        settings = self._settings
        if error.code() == KafkaError.INVALID_SESSION_TIMEOUT:
            raise FairstarsError(
                f"Kafka refuses a session of {settings.session_seconds:g} s: set "
                "FAIRSTARS_SESSION_SECONDS between the brokers' group.min.session.timeout.ms and "
                "group.max.session.timeout.ms (by default, 6 s and 30 minutes)"
            )
        if error.fatal() or is_refusal(error):
            raise FairstarsError(f"Kafka refused the group {settings.group}: {describe(error)}")
        # A commit that fails only means that some records are read again.
        log.debug("the consumer group: %s", describe(error))

    async def _resume(self, partitions: list[int]) -> None:
        asked_at, source = time.monotonic(), self._source
        tps = [TopicPartition(source.topic, partition) for partition in partitions]
        found = tps and await self._thread.run(self._consumer.committed, tps, 2)
        for each in found:
            if each.error:
                raise KafkaException(each.error)
        ours = [c for c in found if c.offset > 0 and is_commit_for(source.topic_id, c.metadata)]
        source.leader_epochs = {each.partition: (each.offset, each.leader_epoch) for each in ours}
        source.assign(dict.fromkeys(partitions, 0) | {each.partition: each.offset for each in ours})
        self._reading, self._committed, source.heard_at = True, None, asked_at
        log.info("partitions assigned", extra={"partitions": partitions})

    def _progress(self) -> _Commit:
        state = replace(self._ledger.state, topic_id=self._source.topic_id)
        return dict(self._source.acknowledged), state.for_commit()

    async def _commit_if_due(self) -> None:
        now, progress = time.monotonic(), self._progress()
        # An unchanged commit still shows that this member owns its partitions.
        due = now > self._source.heard_at + min(3, self._settings.session_seconds / 4)
        if due or progress != self._committed:
            await self._thread.run(self._commit, self._source.topic_partitions(*progress))
            self._committed, self._source.heard_at = progress, now

    async def _release(self) -> list[TopicPartition]:
        await self._source.drain(0 if self._leaving else _DRAIN_SECONDS)
        tps = self._source.topic_partitions(*self._progress())
        self._source.assign({})
        return tps

    # The rest runs in the member's thread.

    def _commit(self, tps: list[TopicPartition]) -> None:
        for each in tps and self._consumer.commit(offsets=tps, asynchronous=False):
            if each.error:
                raise KafkaException(each.error)

    def _on_assign(self, consumer: Any, tps: list[TopicPartition]) -> None:
        consumer.assign([])
        self._assigned = sorted(tp.partition for tp in tps)

    def _on_revoke(self, consumer: Any, tps: list[TopicPartition]) -> None:
        self._assigned, self._reading = None, False
        tps = asyncio.run_coroutine_threadsafe(self._release(), self._loop).result()
        with suppress(KafkaException):
            self._commit(tps)
