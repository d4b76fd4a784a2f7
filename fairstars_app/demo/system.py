"""Servers and `fairstars` processes that last as long as one `with` block."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from fairstars.errors import FairstarsError
from fairstars.kafka.topics import ensure_topics
from fairstars.settings import Settings
from fairstars_app.local import LocalServers
from fairstars_app.local.disk import needing_space, require_space

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class System:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.servers = LocalServers(folder)
        self.settings = replace(
            settings, kafka=self.servers.kafka.address, redis_url=self.servers.redis.url
        )
        self._folder = folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def run(self, command: str, *options: str) -> None:
        """Start a `fairstars` command in the background, with this system's own servers."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("FAIRSTARS_")}
        own = self.settings.to_env() | {"FAIRSTARS_TOKEN": os.environ.get("FAIRSTARS_TOKEN", "")}
        with (self._folder / f"{command}.log").open("w") as log:
            self._processes[command] = subprocess.Popen(
                # -P keeps a `streams` package in the user's folder from replacing ours.
                [sys.executable, "-P", "-m", "fairstars_app", command, *options],
                env=inherited | own,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def check(self) -> None:
        """Raise FairstarsError, with the end of its log, if any part has stopped."""
        require_space(self._folder)
        for command, process in self._processes.items():
            if process.poll() is not None:
                log = (self._folder / f"{command}.log").read_text(errors="replace")
                raise FairstarsError(f"`fairstars {command}` stopped:\n{log[-2000:].rstrip()}")
        for server in (self.servers.kafka, self.servers.redis):
            if server.pid is None:
                log = server.log.read_text(errors="replace")
                raise FairstarsError(f"{server.name} stopped:\n{log[-2000:].rstrip()}")

    def kill(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()
        self.servers.kill()


@contextmanager
def temporary_system(settings: Settings) -> Iterator[System]:
    """Kafka, Redis and a worker. SIGTERM and a closed terminal end the block as Ctrl-C does."""

    def ignore_endings() -> None:
        for number in _ENDINGS:
            signal.signal(number, signal.SIG_IGN)

    def interrupt(*_: object) -> None:
        ignore_endings()  # A second Ctrl-C must not cut the clean-up short.
        raise KeyboardInterrupt

    with ExitStack() as undo:
        for number in _ENDINGS:
            undo.callback(signal.signal, number, signal.signal(number, interrupt))
        folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="fairstars-demo-"))
        system = System(Path(folder), settings)
        undo.callback(system.kill)
        undo.callback(ignore_endings)
        undo.enter_context(needing_space(Path(folder)))
        system.servers.start()
        ensure_topics(system.settings)
        system.run("worker")
        yield system
