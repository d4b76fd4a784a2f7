"""The steps of a batch, for peer B and the floor."""

import gc
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import msgspec
from confluent_kafka import Producer

from fairstars.events import ScoredReview
from fairstars.settings import Settings

BATCH = 2000
CONSUMER = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100}

_encode = msgspec.json.Encoder().encode


class Store(Protocol):
    def add(self, reviews: Sequence[ScoredReview]) -> list[int]: ...
    def sweep(self) -> bool: ...


class Stages:
    """Scores one batch while Redis stores the one before."""

    def __init__(
        self, settings: Settings, score: Callable[[list[bytes]], list[ScoredReview]], store: Store
    ) -> None:
        self.store = store
        self._topic, self._score = settings.scored_topic, score
        self._redis_thread = ThreadPoolExecutor(1)
        self._storing: tuple[list[ScoredReview], Future[list[int]]] | None = None
        self._errors: list[Exception] = []
        self._producer = Producer(
            {
                "bootstrap.servers": settings.kafka,
                "partitioner": "murmur2_random",
                "linger.ms": 20,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: self._errors.append(error),
            }
        )
        self._producer.list_topics(self._topic, 10)
        # The same tuning as a Fairstars worker has.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        gc.set_threshold(50_000, 10, 10)

    def take(self, values: list[bytes]) -> None:
        scored = self._score(values)
        stored = self._redis_thread.submit(self.store.add, scored)
        self._publish()
        self._storing = scored, stored

    def flush(self) -> None:
        """Return once all that was taken is stored and delivered, and so may be committed."""
        self._publish()
        self._producer.flush()
        if self._errors:
            raise RuntimeError(f"Kafka refused a scored review: {self._errors[0]}")

    def _publish(self) -> None:
        if self._storing is None:
            return
        (scored, stored), self._storing = self._storing, None
        produce, topic = self._producer.produce, self._topic
        for review, bias in zip(scored, stored.result(), strict=True):
            adjusted = (review.stars * 1000 - bias) / 1000
            review.user_bias = bias / 1000
            review.adjusted_stars = 1.0 if adjusted < 1 else 5.0 if adjusted > 5 else adjusted
            produce(topic, _encode(review), review.review_id)
