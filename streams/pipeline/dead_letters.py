"""Publish refused events, each with its bytes, position and reason."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from fairstars.events import DeadLetter
from streams import metrics
from streams.kafka.sink import Record, Sink, TooLarge

log = logging.getLogger(__name__)

# In base64 the first still fits a broker's default limit of 1 MB; the others suit stricter topics.
_VALUE_LIMITS = (700_000, 10_000, 0)
_KEY_LIMIT = 2000


class DeadLetters:
    def __init__(self, sink: Sink, topic: str) -> None:
        self._sink = sink
        self._topic = topic
        self._logged_at = -1e9

    async def publish(self, refused: Sequence[tuple[Any, str]]) -> None:
        for limit in _VALUE_LIMITS:
            try:
                await self._sink.send(self._topic, [_letter(*each, limit) for each in refused])
                break
            except TooLarge:
                if not limit:
                    raise
        metrics.DEAD_LETTERS.inc(len(refused))
        # A reason may quote the event, so the log only points at it.
        if time.monotonic() - self._logged_at > 10:
            self._logged_at = time.monotonic()
            log.warning("events refused: see `fairstars dead list`", extra={"count": len(refused)})


def _letter(record: Any, reason: str, limit: int) -> Record:
    key, value = record.key and record.key[:_KEY_LIMIT], record.value and record.value[:limit]
    letter = DeadLetter(
        reason[:500],
        record.topic,
        record.partition,
        record.offset,
        record.timestamp,
        key,
        value,
        size=len(record.value or b""),
        truncated=(key, value) != (record.key, record.value),
    )
    return letter.name.encode(), msgspec.json.encode(letter)
