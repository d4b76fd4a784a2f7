"""The demo shows what adjustment does, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import takewhile

import httpx
import psutil
import pytest

from fairstars_app.local import free_port
from tests.rigs.worker import eventually


def processes_under(folder):
    """The demo's children. They alone inherit its temporary folder."""
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("TMPDIR") == str(folder)
    ]


@pytest.fixture
def demo(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    # Were the demo to use the servers that the environment names, it would find none.
    elsewhere = {"FAIRSTARS_KAFKA": f"127.0.0.1:{free_port()}", "FAIRSTARS_KAFKA_SECURITY": "SSL"}

    @contextmanager
    def run(*arguments):
        with subprocess.Popen(
            [sys.executable, "-m", "fairstars_app", "demo", *map(str, arguments)],
            env=os.environ | elsewhere | {"TMPDIR": str(scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield process
                process.wait(120)
                assert processes_under(scratch) == []
                assert list(scratch.glob("fairstars-demo-*")) == []
            finally:
                for left in processes_under(scratch):
                    with suppress(psutil.NoSuchProcess):
                        left.kill()

    return run


def rows(output):
    """The last line that begins with each word."""
    return {words[0]: words[1:] for words in map(str.split, output.splitlines()) if words}


def test_the_sample_shows_a_bias_corrected_a_recovery_followed_and_a_surge_held_down(demo):
    with demo() as process:
        output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output
    assert "model-written" in output
    assert "The broth was rich" in output
    table = rows(output)
    assert table["harbor-noodles"][:2] == ["6", "3.50"]
    assert float(table["harbor-noodles"][2]) > 3.6
    assert table["skyline-grill"][:2] == ["6", "4.00"]
    assert float(table["skyline-grill"][2]) < 3.9
    for heading, business, least in [
        ("Harsh reviewers, corrected", "harbor-noodles", 0.1),
        ("A recovery, followed", "riverside-diner", 0.4),
        ("A surge, held down", "old-mill-inn", 1.5),
    ]:
        raw, *steps, adjusted = output.partition(heading)[2].strip().splitlines()[:6]
        assert business in raw
        start, *effects, end = (float(line.split()[0]) for line in (raw, *steps, adjusted))
        assert start + sum(effects) == pytest.approx(end)
        assert end - start > least


def test_a_users_own_file_stays_up_with_serve(demo, tmp_path):
    (tmp_path / "mine.csv").write_text("Note,text\n2,Cold soup.\n5,Lovely bread.\n")
    port, options = free_port(), ("--column", "stars=Note", "--business", "mine")
    with demo(tmp_path / "mine.csv", *options, "--serve", "--port", port) as process:
        output = "".join(takewhile(lambda line: "Ctrl-C" not in line, process.stdout))
        assert rows(output)["mine"][:3] == ["2", "3.50", "3.50"], output
        assert "model-written" not in output
        assert "<html" in httpx.get(f"http://127.0.0.1:{port}/", trust_env=False).text
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_bad_file_is_refused_before_any_server_starts(demo, tmp_path):
    with demo(tmp_path / "missing.csv") as process:
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert "missing.csv" in output
    assert "Starting" not in output


@pytest.mark.parametrize(
    ("ending", "running"), [(signal.SIGINT, "kafka.Kafka"), (signal.SIGTERM, "worker")]
)
def test_a_signal_stops_everything(demo, ending, running):
    def started():
        with suppress(psutil.NoSuchProcess):
            return any(running in c.cmdline() for c in psutil.Process(process.pid).children())

    with demo() as process:
        eventually(started, 600)
        process.send_signal(ending)
    assert process.returncode == 1
