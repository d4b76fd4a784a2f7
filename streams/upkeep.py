"""Rare jobs that need a pass over the whole store."""

import itertools
import logging
import threading

from fairstars.store.audit import Audit
from fairstars.store.boards import refill_boards
from fairstars.store.connection import redis_errors
from fairstars.store.database import pages
from fairstars.store.writer import Writer
from streams.retry import persist

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1


class Upkeep:
    """A job's flag stays in Redis until it is done, so another worker finishes it after a crash."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._database = writer.database
        self._patrol = itertools.cycle(pages(writer.keys.shards, 256))

    def run(self, stopping: threading.Event) -> None:
        """Block until `stopping` is set."""
        while not stopping.wait(_PAUSE_SECONDS):
            persist(self._refill_boards, stopping)
            if self._writer.keys.sharded:
                persist(self._reconcile_shards, stopping)

    def _refill_boards(self) -> None:
        shards, keys = next(self._patrol), self._writer.keys
        flags = self._database.send(("HGET", keys.summary(shard), "refill") for shard in shards)
        if wanting := [shard for shard, flag in zip(shards, flags, strict=True) if flag]:
            log.info("refilling the leaderboards")
            refill_boards(self._writer, wanting)

    def _reconcile_shards(self) -> None:
        """A restarted primary may have lost sweeps and removals, which no offset accounts for."""
        with redis_errors(self._database.settings):
            nodes = self._database.primaries()
            runs = sorted(str(node.info("server").get("run_id")) for node in nodes)
        key, running = f"{self._writer.keys.prefix}:primaries", ",".join(runs).encode()
        if self._database.ask("GET", key) != running:
            log.info("the Cluster has new primaries; reconciling its shards")
            Audit(self._writer, repair=True, after_loss=True).run()
            self._database.ask("SET", key, running)
