"""Files of model-written reviews, made for each test."""

from collections.abc import Callable
from pathlib import Path

import pytest

from offline.reading import ReadOptions, read_events


@pytest.fixture
def write(tmp_path: Path) -> Callable[..., str]:
    """Save content under a name that says nothing of its format."""

    def write(content: str | bytes, name: str = "reviews") -> str:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: list(read_events([write(content)], ReadOptions(**options)))
