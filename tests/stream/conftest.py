from dataclasses import replace

import pytest

from fairstars_app.local import RedisServer


@pytest.fixture
def settings(settings):
    return replace(settings, session_seconds=3)


@pytest.fixture
def own_redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server
