"""What the sections share: the reviews, a temporary folder and one pair of servers."""

import functools
import gc
import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.corpus import Corpus
from benchmarks.sizes import Sizes
from fairstars.client import Client
from fairstars.events import Deletion, Review
from fairstars.kafka.topics import ensure_topics
from fairstars.settings import Settings
from fairstars_app.local import LocalServers, RedisServer
from tests.rigs.redis_cluster import redis_cluster

# Workers that start together then share the topic from the first, with no rebalance in the timing.
JOIN_SECONDS = 1

Events = Callable[[], Iterable[Review | Deletion]]


class Backlog(NamedTuple):
    """A topic, with its counts of events, of reviews, and of reviews that are not deleted."""

    settings: Settings
    replay: Events
    events: int
    reviews: int
    live: int


class Bench:
    """Leaving its `with` block ends the servers and removes the folder."""

    def __init__(
        self, files: Sequence[Path], sizes: Sizes, baseline: Path | None, is_quick: bool
    ) -> None:
        self.sizes, self.baseline, self.is_quick = sizes, baseline, is_quick
        self.corpora = sorted(map(Corpus, files), key=lambda corpus: -corpus.reviews_a_user)
        self.corpus = self.corpora[0]
        self.is_warm = False
        self.redis_servers: list[RedisServer] = []
        self._plain: dict[int, Backlog] = {}
        self._numbers = itertools.count()
        self._cleanup = ExitStack()
        gc.freeze()  # A collection that walked the corpus would show in the timings.

    def __enter__(self) -> Self:
        made = tempfile.TemporaryDirectory(prefix="fairstars-benchmarks-")
        self.folder = Path(self._cleanup.enter_context(made))
        self._cluster = self._cleanup.enter_context(ExitStack())
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @functools.cached_property
    def servers(self) -> LocalServers:
        """Started on first use, as `fairstars up` would start them."""
        servers = LocalServers(self.folder / "servers")
        servers.kafka.config["group.initial.rebalance.delay.ms"] = str(JOIN_SECONDS * 1000)
        self._cleanup.callback(servers.kill)
        servers.start()
        return servers

    def topic(self, reviews: Iterable[Review | Deletion] = ()) -> Settings:
        """Settings for a new topic that holds these reviews."""
        settings = self.servers.settings(topic=f"reviews-{next(self._numbers)}")
        ensure_topics(settings)
        publish(settings, reviews)
        return settings

    def backlog(self, events: Events) -> Backlog:
        count = changes = deletes = 0
        for event in events():
            count += 1
            changes += event.updated_at is not None
            deletes += isinstance(event, Deletion)
        reviews = count - changes
        return Backlog(self.topic(events()), events, count, reviews, reviews - deletes)

    def plain(self, corpus_number: int = 0) -> Backlog:
        """A file as it is, grown to the usual size."""
        if corpus_number not in self._plain:
            corpus = self.corpora[corpus_number]
            self._plain[corpus_number] = self.backlog(lambda: corpus.grown(self.sizes.backlog))
        return self._plain[corpus_number]

    def afresh(self, topic: Settings, *, cluster: int = 0) -> Settings:
        """Settings to read a topic from its start, into an empty Redis and new output topics.

        `cluster` is a count of primaries.
        """
        number = next(self._numbers)
        # FLUSHALL would leave the last run's append-only file, which sets when it is rewritten.
        for server in {self.servers.redis, *self.redis_servers}:
            server.kill()
            shutil.rmtree(server.folder, ignore_errors=True)
        self._cluster.close()
        if cluster:
            self.redis_servers = self._cluster.enter_context(
                redis_cluster(self.folder / "cluster", primaries=cluster)
            )
            url = f"redis+cluster://{self.redis_servers[0].address}"
        else:
            self.redis_servers, url = [self.servers.redis], self.servers.redis.url
            self.servers.redis.start()
        settings = replace(
            topic,
            redis_url=url,
            scored_topic=f"scored-{number}",
            ratings_topic=f"ratings-{number}",
            group=f"group-{number}",
        )
        ensure_topics(settings)
        return settings


def publish(settings: Settings, reviews: Iterable[Review | Deletion]) -> None:
    with Client(settings) as client:
        client.publish_many(reviews)
