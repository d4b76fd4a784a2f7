"""A worker's life: start the agent and the sweep, watch them, and drain on a signal."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import uvloop
from fairstars.store.writer import Writer

from fairstars.errors import Unavailable
from fairstars.model import Model
from fairstars.ratings import Rule
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.topics import open_topics
from streams import health, metrics
from streams.agent import Agent
from streams.assembly import open_agent
from streams.source import Source
from streams.sweep import Sweep
from streams.transport import BatchApp
from streams.upkeep import Upkeep

log = logging.getLogger(__name__)

_BEHIND = 5000  # records of lag at which the sweep makes way
_COMMIT_SECONDS = 0.25
_DRAIN_SECONDS, _SWEEP_SECONDS, _EXIT_SECONDS = 4, 2, 9


def run_worker(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Raises FairstarsError if it cannot start or go on."""
    model = Model.load(settings.model)
    writer = Writer(Database(settings), Rule.of(settings, model.id, model.prior))
    _prepare_topics(settings, writer)
    status = health.Health()
    port = health.serve(status, settings.metrics_host, settings.metrics_port)
    log.info("worker started", extra={"model": model.id, "metrics_port": port})
    uvloop.run(_run(settings, model, writer, status))
    log.info("worker stopped")


def _prepare_topics(settings: Settings, writer: Writer) -> None:
    with open_topics(settings) as topics:
        topics.ensure()
        stored = writer.offsets(topics.partitions(settings.topic))
        ends, starts = topics.ends(settings.topic), topics.starts(settings.topic)
    # Offsets from a topic that has since been made anew would hide every later loss.
    writer.forget_offsets([partition for partition, at in stored.items() if at > ends[partition]])
    if expired := [partition for partition, at in stored.items() if at < starts[partition]]:
        log.warning("records expired before Redis had them", extra={"partitions": expired})


async def _run(settings: Settings, model: Model, writer: Writer, status: health.Health) -> None:
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[None] = loop.create_future()

    def end(error: Exception | None = None) -> None:
        if not ended.done():
            ended.set_exception(error) if error else ended.set_result(None)
            # Nothing unfinished was acknowledged, so leaving in a hurry loses nothing.
            deadline = threading.Timer(_EXIT_SECONDS, os._exit, [1 if error else 0])
            deadline.daemon = True
            deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, end)

    async with open_agent(settings, model, writer, settings.group) as (source, agent):
        sweep = Sweep(writer, lambda: source.lag > _BEHIND)
        app = BatchApp(settings.group, source, agent.process, end)
        quiet = threading.Event()
        for job in (sweep.run, Upkeep(writer).run):
            _in_background(job, quiet, lambda error: loop.call_soon_threadsafe(end, error))
        await app.start()
        watching = asyncio.create_task(app.guarded(_watch(source, agent, status)))
        try:
            await ended
            app.draining = True
            await source.drain(_DRAIN_SECONDS)
        finally:
            quiet.set()
            watching.cancel()
            await app.stop()
    with suppress(Unavailable):
        Sweep(writer, lambda: False).finish(_SWEEP_SECONDS)


def _in_background(
    job: Callable[[threading.Event], None],
    stopping: threading.Event,
    fail: Callable[[Exception], object],
) -> None:
    def run() -> None:
        try:
            job(stopping)
        except Exception as error:
            if not stopping.is_set():
                fail(error)

    threading.Thread(target=run, daemon=True).start()


async def _watch(source: Source, agent: Agent, status: health.Health) -> None:
    while True:
        await asyncio.sleep(_COMMIT_SECONDS)
        await source.commit()
        metrics.LAG.set(source.lag)
        # A worker with no partitions has nothing to make progress on.
        busy = agent.progressed_at if source.acknowledged else time.monotonic()
        status.note(min(busy, source.heard_at))
