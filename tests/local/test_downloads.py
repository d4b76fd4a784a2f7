"""The download cache, and the choice between PATH and a download."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairstars.errors import FairstarsError
from fairstars_app.local import programs
from fairstars_app.local.downloads import cached


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRSTARS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


def test_an_interrupted_download_starts_again():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", interrupted)
    folder = cached("thing", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[a-z]*")] == ["whole"]


def test_racing_first_starts_download_once_and_all_wait_for_it():
    def slow(folder):
        time.sleep(0.1)
        with (folder / "file").open("a") as file:
            file.write("once")

    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda _: (cached("thing", slow) / "file").read_text(), range(4))
    assert list(seen) == ["once"] * 4


def test_a_failed_download_names_its_cause(install):
    install("mvn", 'echo "Apache Maven 3.9.9"; [ $1 = --version ] || ! echo "[ERROR] No route"')
    with pytest.raises(FairstarsError, match=r"could not download Kafka.*No route"):
        programs.kafka_jars()


@pytest.mark.parametrize(("version", "used"), [("6.2.14", False), ("7.0.15", True)])
def test_an_old_redis_on_the_path_is_passed_over(install, tmp_path, monkeypatch, version, used):
    install("redis-server", f"echo Redis server v={version} sha=0")
    monkeypatch.setattr(programs, "from_conda_forge", lambda *_: tmp_path / "downloaded")
    assert (programs.redis_server.__wrapped__() == str(tmp_path / "redis-server")) == used


def test_a_full_disk_is_not_blamed_on_the_network(install, tmp_path, monkeypatch):
    def least_bytes_beyond_any_disk(*_):
        monkeypatch.setattr("fairstars_app.local.disk._LEAST_BYTES", float("inf"))
        return str(tmp_path / "mvn"), {}

    install("mvn", '! echo "[ERROR] Could not transfer artifact"')
    monkeypatch.setattr(programs, "_maven", least_bytes_beyond_any_disk)
    with pytest.raises(FairstarsError, match=f"the disk that holds {tmp_path}/cache/.* is full"):
        programs.kafka_jars()
