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
from platformdirs import user_cache_path

from fairstars.settings import Settings, variable

HERE = Path(__file__).parent.parent
CACHE = user_cache_path("fairstars") / "benchmarks"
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
        self,
        arguments: Arguments,
        settings: Settings,
        output: Path = Path(os.devnull),
        checkout: Path = HERE,
    ) -> None:
        self._name = " ".join(map(str, arguments))
        self._is_stopping = False
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        # The user's own settings could point a command at a real store.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(variable(""))}
        given = settings.to_env() | {"PYTHONPATH": str(checkout)}
        if checkout != HERE:  # Nothing is written into another checkout.
            given |= dict.fromkeys(("NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"), str(CACHE / "code"))
        with output.open("wb") as stdout:
            self.began = time.perf_counter()
            self._popen = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=checkout,
                env=inherited | given,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=self._log,
            )
        self.process = psutil.Process(self._popen.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A killed worker would hold up the next one in its group for a whole session.
        self.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(10)
        self._popen.kill()
        self._popen.wait()
        self._popen.stdin.close()
        self._log.close()

    def terminate(self) -> None:
        if not self._is_stopping:
            self._is_stopping = True
            self._popen.terminate()

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text(errors="replace")

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"`python {self._name}` {what}:\n{self.log[-3000:]}")

    def check_alive(self) -> None:
        if self._popen.poll() is not None:
            raise self.failure("exited")

    def wait_for(self, message: str, file: Path | None = None) -> float:
        """Wait for a message in the log, or in `file`. Returns the seconds since the start."""
        while message not in (file.read_text() if file else self.log):
            self.check_alive()
            if time.perf_counter() > self.began + 600:
                raise self.failure(f"never logged {message!r}")
            time.sleep(0.01)
        return time.perf_counter() - self.began

    def finish(self) -> Usage:
        """End its input, and wait for a successful exit."""
        self._popen.stdin.close()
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
