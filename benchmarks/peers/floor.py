"""The floor: what any build with Fairstars's events, model and public hashes has to do.

It decodes, scores and publishes each review, and writes each public hash that a batch touches.
It reads nothing from Redis and computes no rating, so the figures in those hashes are fillers.
"""

from collections.abc import Sequence
from typing import Any

from hiredis import pack_command
from redis import Redis

from benchmarks.peers.confluent import consume
from benchmarks.peers.stages import Stages
from fairstars.events import ScoredReview, decode_event
from fairstars.model import Model
from fairstars.settings import Settings
from fairstars.store.keys import Keys

_FILLERS: dict[Any, tuple[bytes, ...]] = {
    "user": tuple(b"count 1 bias -0.125".split()),
    "business": tuple(b"count 1 raw 3.125 adjusted 3.125 ranking 3.125".split()),
}


class BareWrites:
    def __init__(self, settings: Settings) -> None:
        self._keys = Keys(settings.redis_prefix)
        self._redis = Redis.from_url(settings.redis_url)
        self._connection = self._redis.connection_pool.get_connection()

    def add(self, reviews: Sequence[ScoredReview]) -> list[int]:
        touched = {
            "user": {review.user_id for review in reviews if review.user_id},
            "business": {review.business_id for review in reviews},
        }
        writes = [
            (b"HSET", self._keys.public(kind, id), *fillers)
            for kind, fillers in _FILLERS.items()
            for id in touched[kind]
        ]
        commands = ("CLIENT", "REPLY", "OFF"), *writes, ("CLIENT", "REPLY", "ON")
        self._connection.send_packed_command([b"".join(map(pack_command, commands))])
        self._connection.read_response()
        return [0] * len(reviews)

    def sweep(self) -> bool:
        return False


def main() -> None:
    settings, model = Settings.from_env(), Model.load()

    def score(values: list[bytes]) -> list[ScoredReview]:
        reviews: list[Any] = [decode_event(value) for value in values]
        return model.score(reviews)

    consume(settings, Stages(settings, score, BareWrites(settings)))


if __name__ == "__main__":
    main()
