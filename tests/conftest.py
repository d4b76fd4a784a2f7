"""Real servers for every test that asks for them."""

import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import pytest

from fairstars.settings import Settings
from tests.rigs.redis_cluster import redis_cluster
from tests.rigs.servers import Addresses, shared_servers

# The programs that each marker needs, beyond what `make install` provides.
_PROGRAMS = {
    "browser": ("chromium",),
    "outside_clients": ("kcat", "redis-cli"),
    "promtool": ("promtool",),
}
_NOTICES = pytest.StashKey[list[str]]()


def pytest_configure(config: pytest.Config) -> None:
    for marker, programs in _PROGRAMS.items():
        config.addinivalue_line("markers", f"{marker}: needs {' and '.join(programs)} on PATH")
    config.addinivalue_line("markers", "encoder: needs the `encoder` extra")
    # A developer's own settings must not lead a test to their own servers.
    for name in list(os.environ):
        if name.startswith("FAIRSTARS_") and name != "FAIRSTARS_CACHE":
            del os.environ[name]


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # In CI they stay, and fail.
    if os.environ.get("CI"):
        return
    lacking = {
        marker: f"{' or '.join(missing)} on PATH"
        for marker, programs in _PROGRAMS.items()
        if (missing := [name for name in programs if not shutil.which(name)])
    }
    if not find_spec("torch"):
        lacking["encoder"] = "`encoder` extra"
    for marker, what in lacking.items():
        if left_out := [item for item in items if item.get_closest_marker(marker)]:
            items[:] = [item for item in items if item not in left_out]
            config.hook.pytest_deselected(items=left_out)
            notice = f"Tests not run, as there is no {what}: {len(left_out)}"
            config.stash.setdefault(_NOTICES, []).append(notice)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for notice in config.stash.get(_NOTICES, []):
        terminalreporter.write_line(notice, yellow=True, bold=True)


@pytest.fixture(scope="session")
def servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Addresses]:
    """The shared Kafka and Redis. A test that stops or fills a server starts its own."""
    with shared_servers(tmp_path_factory.mktemp("servers")) as addresses:
        yield addresses


@pytest.fixture
def settings(servers: Addresses) -> Settings:
    """Names that no other test uses, on the shared servers. The topics do not exist yet."""
    name = f"test-{uuid.uuid4().hex[:10]}"
    return Settings(
        kafka=servers.kafka,
        redis_url=servers.redis_url,
        topic=name,
        scored_topic=f"{name}.scored",
        dead_topic=f"{name}.dead",
        group=name,
        redis_prefix=name,
        partitions=3,
    )


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """A Redis Cluster of three primaries."""
    with redis_cluster(tmp_path_factory.mktemp("cluster")) as nodes:
        yield f"redis+cluster://{nodes[0].address}"


@pytest.fixture(params=["one server", "cluster"])
def anywhere(request: pytest.FixtureRequest, settings: Settings) -> Settings:
    if request.param == "cluster":
        return replace(settings, redis_url=request.getfixturevalue("cluster_url"))
    return settings
