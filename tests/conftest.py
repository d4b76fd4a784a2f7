"""Real servers for every test that asks for them."""

import os
import uuid
from collections.abc import Iterator

import pytest

from fairstars.settings import Settings
from tests.rigs.redis_cluster import redis_cluster
from tests.rigs.servers import Addresses, shared_servers


def pytest_configure() -> None:
    # A developer's own settings must not lead a test to their own servers.
    for name in list(os.environ):
        if name.startswith("FAIRSTARS_") and name != "FAIRSTARS_CACHE":
            del os.environ[name]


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
