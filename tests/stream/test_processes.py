"""However a spread job ends, it says so, and no child outlives it."""

import os
import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("victim", "how", "said"),
    [
        ("child", signal.SIGKILL, "processes died"),
        ("child", signal.SIGUSR1, "a child's own words"),
        ("group", signal.SIGINT, "KeyboardInterrupt"),
        ("parent", signal.SIGKILL, ""),
    ],
)
def test_no_child_is_left(victim, how, said):
    command = sys.executable, "-m", "tests.rigs.spreading"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, process_group=0, **pipes) as parent:
        try:
            child, _ = (int(parent.stdout.readline()) for _ in range(2))
            os.kill({"child": child, "group": -parent.pid, "parent": parent.pid}[victim], how)
            # The children hold these pipes too, so they close only when every process has ended.
            _, errors = parent.communicate(timeout=30)
        except BaseException:
            os.killpg(parent.pid, signal.SIGKILL)
            raise
    assert parent.returncode != 0
    assert said in errors
