"""Peer B, the strongest build: batches through fastText, LightGBM and a Lua script of its own.

It checks no event, and `store.py` says what else it is spared. `quix.py` runs it on Quix Streams.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fasttext
import lightgbm
import msgspec
import numpy as np

from benchmarks.peers.confluent import consume
from benchmarks.peers.features import fasttext_line, measure_texts
from benchmarks.peers.stages import Stages
from benchmarks.peers.store import Store
from fairstars.events import Features, Review, ScoredReview
from fairstars.settings import Settings

_COLUMNS = {f"__label__{star}": star - 1 for star in range(1, 6)}
_decode = msgspec.json.Decoder(Review).decode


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


def stages(settings: Settings, folder: Path) -> Stages:
    score = Scorer(folder).score
    return Stages(settings, lambda values: score(list(map(_decode, values))), Store(settings))


def main(folder: Path) -> None:
    settings = Settings.from_env()
    consume(settings, stages(settings, folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
