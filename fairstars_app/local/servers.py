"""Kafka and Redis as a pair."""

from pathlib import Path
from typing import Any, Self

from fairstars.settings import Settings
from fairstars_app.local.kafka import KafkaServer
from fairstars_app.local.redis import RedisServer


class LocalServers:
    """Both servers, with their data under `folder`. A port that is not given is a free one."""

    def __init__(
        self, folder: Path | str, kafka_port: int | None = None, redis_port: int | None = None
    ) -> None:
        self.kafka = KafkaServer(Path(folder, "kafka"), kafka_port)
        self.redis = RedisServer(Path(folder, "redis"), redis_port)

    def settings(self, **others: Any) -> Settings:
        """Default settings that point at these servers. The environment is not read."""
        return Settings(kafka=self.kafka.address, redis_url=self.redis.url, **others)

    def start(self) -> None:
        """Start whichever is not running. A failure stops what this call started."""
        started_redis = self.redis.start()
        try:
            self.kafka.start()
        except BaseException:
            if started_redis:
                self.redis.stop()
            raise

    def stop(self) -> None:
        try:
            self.kafka.stop()
        finally:
            self.redis.stop()

    def kill(self) -> None:
        self.kafka.kill()
        self.redis.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
