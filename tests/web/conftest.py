"""One filled store for these tests."""

import socket
from dataclasses import replace

import pytest

from fairstars import Client, Settings
from tests.rigs.reviews import produce, reviews
from tests.rigs.worker import Worker
from tests.web.rig import AWKWARD, serving


@pytest.fixture(scope="session")
def filled(servers):
    """Settings of a store that a real worker filled. Tests only read it."""
    settings = Settings(
        kafka=servers.kafka,
        redis_url=servers.redis_url,
        topic="web",
        scored_topic="web.scored",
        dead_topic="web.dead",
        group="web",
        redis_prefix="web",
        partitions=3,
    )
    produce(settings, reviews(200, businesses=10) + AWKWARD)
    with Worker(settings), Client(settings) as client:
        client.hide(business="gone", first_day="2025-01-01", last_day="2025-01-31", reason="spam")
        client.wait_until_settled(120)
    return settings


@pytest.fixture(scope="session")
def http(filled):
    with serving(filled) as http:
        yield http


@pytest.fixture(scope="session")
def dead_address():
    """A port that this process holds, and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def nothing_up(dead_address):
    return Settings(kafka=dead_address, redis_url=f"redis://:s3cret@{dead_address}/0")


@pytest.fixture
def kafka_down(filled, dead_address, monkeypatch):
    for module in ("raw_io", "topics"):
        monkeypatch.setattr(f"fairstars.kafka.{module}.CONNECT_TIMEOUT_MS", 200)
    return replace(filled, kafka=dead_address)
