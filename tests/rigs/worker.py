"""Run real `fairstars` processes against a test's settings."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path


def environment(settings):
    return os.environ | settings.to_env()


def fairstars(settings, *arguments, check=True, **options):
    """Run a command to its end."""
    done = subprocess.run(
        [sys.executable, "-m", "fairstars_app", *map(str, arguments)],
        env=environment(settings),
        capture_output=True,
        text=True,
        timeout=180,
        **options,
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def eventually(condition, seconds=60):
    """Wait for `condition` to return something true without an AssertionError, and return it."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = condition()
            assert result, "the condition never held"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


class Worker:
    """A `fairstars worker` process, killed at the end of a `with` block."""

    def __init__(self, settings, *arguments, module="fairstars_app", command="worker"):
        self._log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", module, command, *map(str, arguments)],
            env=environment(settings),
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.log[-4000:])

    @property
    def log(self):
        with open(self._log.name) as lines:
            return lines.read()

    def logged(self, message):
        """The log entries with this message."""
        lines = self.log.splitlines(keepends=True)
        entries = [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]
        return [entry for entry in entries if entry["message"] == message]

    def wait_for(self, message, seconds=120):
        """Wait for a log entry, and return the latest."""

        def found():
            alive = self.process.poll() is None
            entries = self.logged(message)
            if not (entries or alive):
                raise RuntimeError(f"the worker exited:\n{self.log}")
            return entries

        return eventually(found, seconds)[-1]

    def ready(self):
        self.wait_for("partitions assigned")
        return self

    def get(self, path):
        """The status and body of a probe or /metrics."""
        port = self.wait_for("worker started")["metrics_port"]
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=10) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)
