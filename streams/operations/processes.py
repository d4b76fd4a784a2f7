"""Spread a job over child processes, which end whenever this one stops waiting for them."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import numba

from fairstars.errors import FairstarsError
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database, first_buckets
from fairstars.store.stored_settings import StoredSettings, claim_settings
from fairstars.store.writing.writer import Writer
from streams.logs import start_logging

Progress = Callable[[int], object]
_Share = TypeVar("_Share")
_Result = TypeVar("_Result")

# A process takes a second or two to start, which so many reviews repay several times over.
REVIEWS_A_PROCESS = 200_000
# More would only queue at one Redis, and each holds a model.
_MOST_A_PRIMARY = 4
_POLL_SECONDS = 0.2

_done: Any = None  # in a child: the count that all of them add their progress to


def default_count(database: Database, reviews: int) -> int:
    """How many processes a job over so many reviews is worth."""
    if reviews < 2 * REVIEWS_A_PROCESS:
        return 1
    primaries = len(first_buckets(database.bucket_primaries()))
    # The cores that this process may use, which os.cpu_count() does not tell.
    cores: int = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return min(cores, _MOST_A_PRIMARY * primaries, reviews // REVIEWS_A_PROCESS)


class Processes:
    """With a `count` of 1 there is no child, and jobs run in this process."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        if self.count > 1:
            # A fork would copy the locks of Kafka's threads, and not the threads.
            context = multiprocessing.get_context("spawn")
            theirs, self._lifeline = context.Pipe(duplex=False)
            self._done = context.Value("q")
            self._pool = ProcessPoolExecutor(self.count, context, _start, (theirs, self._done))
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._lifeline.close()
            self._pool.shutdown(cancel_futures=True)

    def split(self, items: Sequence[int]) -> list[Sequence[int]]:
        """Partitions or buckets, in a share for each process."""
        return [items[first :: self.count] for first in range(min(self.count, len(items)))]

    def map(
        self,
        job: Callable[[_Share, Progress], _Result],
        shares: Iterable[_Share],
        progress: Progress = lambda _: None,
    ) -> list[_Result]:
        """Run `job` on each share. It raises the first error of any, and must be picklable."""
        if not self._pool:
            return [job(share, progress) for share in shares]
        try:
            reported = self._done.get_obj().value
            waiting = futures = [self._pool.submit(job, share, _advance) for share in shares]
            # The pool watches a new process only from its next wake-up, and would miss its death.
            self._pool.submit(int)
            while waiting:
                ended, running = wait(waiting, _POLL_SECONDS, FIRST_EXCEPTION)
                waiting = list(running)
                for future in ended:
                    future.result()
                # Not under its lock, which a child may have died with.
                progress((done := self._done.get_obj().value) - reported)
                reported = done
        except BrokenProcessPool:
            raise FairstarsError(
                "one of this command's processes died, perhaps for lack of memory: repeat the "
                "command, with fewer --processes if need be"
            ) from None
        return [future.result() for future in futures]

    def over_store(
        self,
        writer: Writer,
        job: Callable[[Writer, _Share, Progress], _Result],
        shares: Iterable[_Share],
        progress: Progress = lambda _: None,
    ) -> list[_Result]:
        """Like `map`, for a job that needs a writer like this one."""
        if not self._pool:
            return self.map(partial(job, writer), shares, progress)
        alike = writer.database.settings, writer.settings, writer.stored
        return self.map(partial(_with_writer, job, *alike), shares, progress)


def _with_writer(
    job: Callable[..., _Result],
    settings: Settings,
    rating: RatingSettings,
    last_seen: StoredSettings,
    *arguments: Any,
) -> _Result:
    with closing(Database(settings)) as database:
        claim_settings(database, last_seen)  # A flush must not end the generation.
        return job(Writer(database, rating), *arguments)


def _start(lifeline: Connection, done: Any) -> None:
    global _done
    _done = done
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
    start_logging(logging.WARNING)
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()


def _end_with(lifeline: Connection) -> None:
    """The pipe closes even if the parent is killed. Every job is safe to stop at any point."""
    with suppress(EOFError):
        lifeline.recv()
    os._exit(1)


def _advance(count: int) -> None:
    with _done.get_lock():
        _done.value += count
