"""Watch what the brokers hold: end offsets, expired records, and a topic that is made anew."""

import asyncio
import logging
import time
from collections.abc import Mapping

from fairstars.errors import FairstarsError
from fairstars.kafka.topic_state import expired_between
from fairstars.kafka.topics import Topics
from fairstars.store.writing.writer import Writer
from streams.kafka.admin import Admin
from streams.kafka.source import Source
from streams.retry import note_outage

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1


class Survey:
    """It has its own connection, so it sees the topic grow even if the Source has stopped."""

    def __init__(self, source: Source, admin: Admin, workers: Writer) -> None:
        self.ledger = admin.ledger
        self.looked_at = 0.0
        self._source, self._admin, self._workers = source, admin, workers
        self._gaps: dict[int, tuple[int, int]] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            try:
                await self.look()
            except FairstarsError as error:  # Even a missing topic may be back in a moment.
                note_outage(str(error))

    async def look(self) -> None:
        """Raises Unavailable or FairstarsError."""
        source, began = self._source, time.monotonic()
        epoch, out_of_range = source.epoch, dict(source.out_of_range)
        ends, topic_id = await self._admin.run(_ends_and_id, source.topic)
        anew = topic_id != source.topic_id
        if not anew:
            source.ends = ends
        await self._admin.run(
            self.ledger.follow,
            *(topic_id, len(ends), source.ends if anew else {}, self._workers.offsets.forget),
        )
        if anew:
            if source.topic_id:
                log.warning("the topic was made anew; reading it from its start")
            source.topic_id, source.ends, source.leader_epochs, self._gaps = topic_id, ends, {}, {}
            source.rewind(dict.fromkeys(source.acknowledged, 0))
        elif out_of_range:
            await self._relocate(out_of_range, epoch)
        await self._note_gaps()
        self.looked_at = began

    async def _relocate(self, positions: Mapping[int, int], epoch: int) -> None:
        source = self._source
        starts = await self._admin.run(Topics.starts, source.topic)
        starts = {p: starts[p] for p in positions if p in starts}
        stored = await asyncio.to_thread(self._workers.offsets.stored, starts)
        if cut := [p for p, start in starts.items() if positions[p] >= start]:
            # The brokers lost the log's tail, so new records have taken offsets that were read.
            log.warning("the topic was cut short; reading it again", extra={"partitions": cut})
            await asyncio.to_thread(self._workers.offsets.forget, cut)
            source.rewind(dict.fromkeys(cut, 0))
            source.skip_to({p: starts[p] for p in cut if p in source.acknowledged})
            return
        reached = {p: max(stored[p], positions[p]) for p in starts}
        if gaps := await self._admin.run(expired_between, reached, starts):
            log.warning("records expired before Redis had them", extra={"offsets": gaps})
            self._gaps |= gaps
        await self._note_gaps()
        if epoch == source.epoch:
            source.skip_to(starts)

    async def _note_gaps(self) -> None:
        """Until the stored offsets have passed a gap, a flush could erase its note unnoticed."""
        if gaps := self._gaps:
            acknowledged = dict(self._source.acknowledged)
            await self._admin.run(self.ledger.note_expired, dict(gaps))
            self._gaps = {p: gap for p, gap in gaps.items() if acknowledged.get(p, gap[1]) < gap[1]}


def _ends_and_id(topics: Topics, topic: str) -> tuple[dict[int, int], str]:
    # In this order, an id that has not changed vouches for the offsets.
    return topics.ends(topic), topics.id(topic)
