"""A worker's life: start the agent and the sweep, watch them, and drain on a signal."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import uvloop

from fairstars.errors import Unavailable
from fairstars.kafka.topics import ensure_topics
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.writing.upgrade import begin_upgrade
from fairstars.store.writing.warming import warm_up
from fairstars.store.writing.writer import Writer
from streams import metrics
from streams.kafka.group import Group
from streams.kafka.source import Source
from streams.kafka.survey import Survey
from streams.pipeline.agent import Agent
from streams.pipeline.ratings_feed import RatingsFeed
from streams.pipeline.replay import replay_for_upgrade
from streams.pipeline.startup import open_agent
from streams.worker import health
from streams.worker.backlog import Backlog
from streams.worker.maintenance import Maintenance
from streams.worker.sweep import BusinessSweep, UserSweep
from streams.worker.transport import BatchApp

log = logging.getLogger(__name__)

_BEHIND = 5000  # records of lag at which the sweep makes way
_CALM = 5  # seconds
_WATCH_SECONDS = 0.25
_DRAIN_SECONDS, _SWEEP_SECONDS, _EXIT_SECONDS = 4, 2, 9


def run_worker(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Raises FairstarsError if it cannot start or go on."""
    model = Model.load(settings.model)
    database, rating_settings = Database(settings), RatingSettings.of(settings, model)
    ensure_topics(settings)
    warm_up()
    begin_upgrade(database, rating_settings)
    writer = Writer(database, rating_settings)
    status = health.Health()
    port = health.serve(status, settings.metrics_host, settings.metrics_port)
    log.info("worker started", extra={"model": model.id, "metrics_port": port})
    uvloop.run(_run(settings, model, writer, status))
    log.info("worker stopped")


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

    quiet, feed = threading.Event(), RatingsFeed(writer.database)

    def in_background(job: Callable[[threading.Event], None]) -> None:
        _in_background(job, quiet, lambda error: loop.call_soon_threadsafe(end, error))

    feed.look()
    backlog = Backlog(writer.database)
    maintenance = Maintenance(writer, backlog, partial(replay_for_upgrade, settings, model))
    in_background(maintenance.run)
    while writer.stored.upgrade == "copying" and not ended.done():
        status.still_starting()
        await asyncio.sleep(_WATCH_SECONDS)
        with suppress(Unavailable):
            await asyncio.to_thread(writer.look_again)
    if ended.done():
        quiet.set()
        return await ended

    async with open_agent(settings, model, writer) as (source, agent, survey):
        group = Group(settings, source, survey.ledger)
        # A worker that is stuck in an outage must not hold the others' maintenance back.
        backlog.is_own = lambda: source.lag > _BEHIND and time.monotonic() < writer.busy_at + _CALM
        in_background(backlog.run)

        def rows_are_moving() -> bool:
            lately = time.monotonic() < backlog.seen_at + _CALM
            return bool(backlog) or (maintenance.has_work and lately)

        users = UserSweep(writer, rows_are_moving)
        businesses = BusinessSweep(writer, feed, lambda: rows_are_moving() or users.is_behind)
        in_background(users.run)
        in_background(businesses.run)
        app = BatchApp(settings.group, source, agent.process, end)
        await app.start()
        jobs = group.run(), survey.run(), _watch(source, agent, survey, status)
        tasks = [asyncio.create_task(app.guarded(each)) for each in jobs]
        try:
            await ended
            app.draining = status.stopping = True
            await source.drain(_DRAIN_SECONDS)
        finally:
            quiet.set()
            for task in tasks:
                task.cancel()
            await group.leave()
            await app.stop()
    with suppress(Unavailable):
        users.finish(_SWEEP_SECONDS)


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


async def _watch(source: Source, agent: Agent, survey: Survey, status: health.Health) -> None:
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        metrics.LAG.set(source.lag)
        if source.heard_at:
            # A worker with no partitions has nothing to make progress on.
            busy = [agent.progressed_at, *source.moved_at.values()] if source.acknowledged else []
            status.note(min(source.heard_at, survey.looked_at, *busy))
