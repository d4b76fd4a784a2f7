"""Run the product and its peers as real processes, and measure what they use."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from fairstars.settings import Settings, variable

FAIRSTARS = ("-m", "fairstars_app")
WORKER = (*FAIRSTARS, "worker")
ASSIGNED = "partitions assigned"

Arguments = Sequence[str | Path]


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Child:
    """A Python process, killed at the end of a `with` block. `output` takes its stdout."""

    def __init__(
        self, arguments: Arguments, settings: Settings, output: Path = Path(os.devnull)
    ) -> None:
        self._name = " ".join(map(str, arguments))
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        # The user's own settings could point a command at a real store.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(variable(""))}
        given = settings.to_env()
        with output.open("wb") as stdout:
            self.began = time.perf_counter()
            self._popen = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=Path(__file__).parent.parent,
                env=inherited | given,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=self._log,
            )
        self.process = psutil.Process(self._popen.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A killed worker would hold up the next one in its group for a whole session.
        self._popen.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(10)
        self._popen.kill()
        self._popen.wait()
        self._log.close()

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text(errors="replace")

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"`python {self._name}` {what}:\n{self.log[-3000:]}")

    def check_alive(self) -> None:
        if self._popen.poll() is not None:
            raise self.failure("exited")

    def wait_for(self, message: str) -> float:
        """Wait for a message in the log, and return the seconds since the start."""
        while message not in self.log:
            self.check_alive()
            if time.perf_counter() > self.began + 120:
                raise self.failure(f"never logged {message!r}")
            time.sleep(0.01)
        return time.perf_counter() - self.began

    def finish(self) -> Usage:
        """Wait for a successful exit."""
        # Memory is sampled, as the kernel's own peak starts from that of this large parent.
        sizes, done = [0.0], threading.Event()

        def sample() -> None:
            with suppress(psutil.Error):
                while not done.wait(0.05):
                    sizes.append(megabytes(self.process))

        threading.Thread(target=sample, daemon=True).start()
        _, status, used = os.wait4(self._popen.pid, 0)
        seconds = time.perf_counter() - self.began
        done.set()
        self._popen.returncode = os.waitstatus_to_exitcode(status)
        if self._popen.returncode:
            raise self.failure("failed")
        return Usage(seconds, used.ru_utime + used.ru_stime, max(sizes))


def run(arguments: Arguments, settings: Settings, output: Path = Path(os.devnull)) -> Usage:
    with Child(arguments, settings, output) as child:
        return child.finish()


def cpu_seconds(process: psutil.Process) -> float:
    """User and system time, with that of ended children: Redis forks to rewrite its log."""
    return sum(process.cpu_times()[:4])


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6
