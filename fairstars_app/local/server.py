"""A background server that any later process can find and stop through its data folder."""

import os
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Self

from fairstars.errors import FairstarsError
from fairstars_app.local.disk import needing_space, require_space
from fairstars_app.local.locks import locked, read_if_locked
from fairstars_app.local.ports import HOST, free_port, why_unusable

START_SECONDS = 180
STOP_SECONDS = 30


class Server(ABC):
    """One server on loopback. It can be started again, on the same port and the same data.

    The server inherits a lock on its pid file. While that lock is held its process group exists,
    so the pid cannot have passed to another process.
    """

    name: ClassVar[str]

    def __init__(
        self, folder: Path | str, port: int | None = None, config: Mapping[str, str] | None = None
    ) -> None:
        """With no `port`, take a free one. `config` adds to or replaces the server's settings."""
        self.folder = Path(folder).absolute()
        self.port = port or free_port()
        self.config = dict(config or {})
        self.log = self.folder / "server.log"
        self._pid_file = self.folder / "server.pid"
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Write the server's files, and return the command that runs it."""

    @abstractmethod
    def _is_ready(self, log: str) -> bool:
        """Whether the log of this run shows a server that takes requests."""

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def pid(self) -> int | None:
        """The server's process id, or None if it is not running."""
        running = self._running()
        return running[0] if running else None

    def start(self) -> bool:
        """Return once the server takes requests: False if it was running already."""
        with needing_space(self.folder), locked(self.folder / "start.lock"):
            if running := self._running():
                if running[1] != self.port:
                    raise FairstarsError(
                        f"{self.name} already runs from {self.folder}, on port {running[1]}: "
                        "stop it first with `fairstars down`"
                    )
                return False
            if reason := why_unusable(self.port):
                raise FairstarsError(
                    f"{self.name} cannot listen on {self.address}: {reason}. Stop what uses "
                    f"that port, or choose another with --{self.name.lower()}-port"
                )
            command = self._prepare()
            try:
                self._await_ready(self._spawn(command))
            except BaseException:
                self.kill()
                raise
        return True

    def stop(self) -> None:
        """Let the server save its data and exit. One that hangs is killed."""
        self._end(signal.SIGTERM)
        self.kill()

    def kill(self) -> None:
        """End the server as a crash would, with SIGKILL."""
        self._end(signal.SIGKILL)
        if self._child:
            self._child.kill()
            self._child.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _running(self) -> tuple[int, ...]:
        return tuple(map(int, read_if_locked(self._pid_file).split()))

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        if self.log.exists():
            self.log.replace(self.folder / "previous.log")
        with locked(self._pid_file) as pid_file, self.log.open("w") as log:
            pid_file.truncate(0)
            self._child = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
            )
            pid_file.write(f"{self._child.pid} {self.port}\n")
        return self._child

    def _await_ready(self, child: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._is_ready(self.log.read_text(errors="replace")):
            require_space(self.folder)
            if child.poll() is not None or time.monotonic() > deadline:
                lines = self.log.read_text(errors="replace").splitlines()
                ending = "\n".join([line for line in lines if not line.startswith("\t")][-8:])
                raise FairstarsError(f"{self.name} did not start. {self.log} ends:\n{ending}")
            time.sleep(0.05)

    def _end(self, how: signal.Signals) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.killpg(pid, how)
                os.killpg(pid, signal.SIGCONT)  # A frozen server cannot act on SIGTERM.
            deadline = time.monotonic() + STOP_SECONDS
            while self.pid == pid and time.monotonic() < deadline:
                time.sleep(0.02)
