"""What the sections share: the reviews, a temporary folder and one pair of servers."""

import functools
import gc
import itertools
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from benchmarks.corpus import Corpus
from benchmarks.sizes import Sizes
from fairstars.client import Client
from fairstars.events import Review
from fairstars.settings import Settings
from fairstars.topics import ensure_topics
from fairstars_app.local import LocalServers


class Bench:
    """Leaving its `with` block ends the servers and removes the folder."""

    def __init__(self, file: Path, sizes: Sizes) -> None:
        self.file = file
        self.sizes = sizes
        self.corpus = Corpus(file)
        self.is_warm = False
        self._numbers = itertools.count()
        self._cleanup = ExitStack()
        gc.freeze()  # A collection that walked the corpus would show in the timings.

    def __enter__(self) -> Self:
        made = tempfile.TemporaryDirectory(prefix="fairstars-benchmarks-")
        self.folder = Path(self._cleanup.enter_context(made))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @functools.cached_property
    def servers(self) -> LocalServers:
        """Started on first use, as `fairstars up` would start them."""
        servers = LocalServers(self.folder / "servers")
        self._cleanup.callback(servers.kill)
        servers.start()
        return servers

    def topic(self, reviews: Iterable[Review] = ()) -> Settings:
        """Settings for a new topic that holds these reviews."""
        settings = self.servers.settings(topic=f"reviews-{next(self._numbers)}")
        ensure_topics(settings)
        publish(settings, reviews)
        return settings

    def afresh(self, topic: Settings) -> Settings:
        """Settings to read a topic from its start, into an empty Redis and a new scored topic."""
        # FLUSHALL would leave the last run's append-only file, which sets when it is rewritten.
        redis = self.servers.redis
        redis.kill()
        shutil.rmtree(redis.folder)
        redis.start()
        number = next(self._numbers)
        settings = replace(topic, scored_topic=f"scored-{number}", group=f"group-{number}")
        ensure_topics(settings)
        return settings


def publish(settings: Settings, reviews: Iterable[Review]) -> None:
    with Client(settings) as client:
        client.publish_many(reviews)
