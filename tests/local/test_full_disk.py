"""`up` and `demo` on a small disk of their own, which only they can see."""

import os
import subprocess
import sys

import pytest

from fairstars_app.local import free_port

UP = ("up", "--dir", "disk/servers", "--kafka-port", free_port(), "--redis-port", free_port())
FILL = "cat /dev/zero >disk/filler 2>/dev/null"
# The disk, and any server that is left, end with the script.
IN_NAMESPACE = ["unshare", "--map-root-user", "--mount", "--pid", "--kill-child", "sh", "-c"]


def on_small_disk(folder, script, arguments):
    """Run `script`, in which "$@" is the command."""
    (folder / "disk").mkdir()
    mount = "mount -t tmpfs -o size=32m,nr_inodes=200 none disk"
    if subprocess.run(["env", *IN_NAMESPACE, mount], cwd=folder).returncode:
        pytest.skip("this system lets no process mount a disk of its own")
    command = [sys.executable, "-m", "fairstars_app", *map(str, arguments)]
    return subprocess.run(
        [*IN_NAMESPACE, f"{mount}; {script}", "sh", *command],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "disk")},
        capture_output=True,
        text=True,
        timeout=150,
    )


def filled_after(file):
    return (
        f'"$@" & until ls {file} >/dev/null 2>&1 || ! kill -0 $!; do sleep 0.02; done; '
        f"{FILL}; wait $!"
    )


@pytest.mark.parametrize(
    ("script", "arguments"),
    [
        (f'{FILL}; "$@"', UP),
        ('touch $(seq -f disk/%g 200) 2>/dev/null; "$@"', UP),
        (filled_after("disk/servers/kafka/server.properties"), UP),
        (filled_after("disk/servers/kafka/server.log"), UP),
        (f'{FILL}; truncate -s -1M disk/filler; "$@"', ["demo"]),
        (filled_after("disk/*/worker.log"), ["demo"]),
    ],
    ids=["before up", "inodes", "formatting", "starting", "before the demo", "during the demo"],
)
def test_a_full_disk_is_named(tmp_path, script, arguments):
    done = on_small_disk(tmp_path, script, arguments)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert f"Error: the disk that holds {tmp_path}/disk/" in done.stderr
