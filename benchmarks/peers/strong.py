"""Peer B, the strongest build: batches through fastText, LightGBM and Fairstars's own store.

`confluent.py` and `quix.py` each feed it from Kafka.
"""

import gc
import sys
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import fasttext
import lightgbm
import msgspec
import numpy as np
from confluent_kafka import Producer
from fairstars.store.writer import Writer, Written, chunks

from benchmarks.peers.features import fasttext_line, measure_texts
from fairstars.events import Features, Review, ScoredReview, decode_event
from fairstars.ratings import Rule
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.layout import NONE
from fairstars.versions import version
from streams.sweep import Sweep

BATCH = 2000
CONSUMER = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100}

_COLUMNS = {f"__label__{star}": star - 1 for star in range(1, 6)}
_encode = msgspec.json.Encoder().encode

Record = tuple[bytes, int, int, int]  # value, timestamp, partition, offset


def load_fasttext(folder: Path) -> Any:
    """The native model. Its call for a list gives wrong probabilities, and is no faster."""
    return fasttext.FastText._FastText(str(folder / "stars.bin")).f


class Scorer:
    def __init__(self, folder: Path) -> None:
        self._stars = load_fasttext(folder)
        self._boosters = [
            lightgbm.Booster(model_file=folder / f"{name}.txt") for name in ("regression", "binary")
        ]

    def _shares(self, encoded: Sequence[bytes]) -> np.ndarray:
        predict, shares = self._stars.predict, [0.0] * (5 * len(encoded))
        for row, text in zip(range(0, len(shares), 5), encoded, strict=True):
            for share, label in predict(fasttext_line(text), 5, 0.0, "strict"):
                shares[row + _COLUMNS[label]] = share
        table = np.array(shares).reshape(-1, 5)
        return table / table.sum(axis=1, keepdims=True)

    def score(self, reviews: Sequence[Review]) -> list[ScoredReview]:
        texts = [review.text or "" for review in reviews]
        encoded = [text.encode() for text in texts]
        columns, shares = measure_texts(texts, encoded), self._shares(encoded)
        inputs = np.column_stack([*columns, [review.stars for review in reviews]])
        rows = zip(
            reviews,
            map(Features, *(column.tolist() for column in columns)),
            (shares @ np.arange(1, 6)).round(3).tolist(),
            shares.round(4).tolist(),
            *(
                b.predict(inputs, num_threads=1).clip(0, 1).round(4).tolist()
                for b in self._boosters
            ),
            strict=True,
        )
        return [
            ScoredReview(
                review.review_id,
                review.business_id,
                review.user_id,
                review.stars,
                stars if features.words else None,
                probabilities if features.words else None,
                helpfulness,
                helpful,
                features,
                "peer-b",
            )
            for review, features, stars, probabilities, helpfulness, helpful in rows
        ]


class Stages:
    """Scores one batch while Redis stores the one before. It is spared deletes and bad events."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._topic = settings.scored_topic
        self._scorer = Scorer(folder)
        self._writer = Writer(Database(settings), Rule.of(settings, "peer-b", 4.0))
        self._redis_thread = ThreadPoolExecutor(1)
        self._storing: tuple[list[ScoredReview], Future[Written]] | None = None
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
        self.is_behind = False
        sweep = Sweep(self._writer, lambda: self.is_behind)
        threading.Thread(target=sweep.run, args=[threading.Event()], daemon=True).start()
        # The same tuning as a Fairstars worker has.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        gc.set_threshold(50_000, 10, 10)

    def take(self, records: Iterable[Record]) -> None:
        reviews: list[Any] = []
        versions = []
        for value, timestamp, partition, offset in records:
            reviews.append(review := decode_event(value))
            versions.append(version(review, timestamp, partition, offset))
        scored = self._scorer.score(reviews)
        stored = self._redis_thread.submit(self._writer.write, chunks(scored, versions))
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
        for review, bias in zip(scored, stored.result().biases, strict=True):
            if bias != NONE:
                adjusted = (review.stars * 1000 - bias) / 1000
                review.user_bias = bias / 1000
                review.adjusted_stars = 1.0 if adjusted < 1 else 5.0 if adjusted > 5 else adjusted
                produce(topic, _encode(review), review.review_id)
