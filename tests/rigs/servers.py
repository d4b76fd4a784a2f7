"""One Kafka and one Redis: in containers where a Docker engine answers, else local."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import docker

from fairstars_app.local import LocalServers


class Addresses(NamedTuple):
    kafka: str
    redis_url: str


@contextmanager
def shared_servers(folder: Path) -> Iterator[Addresses]:
    with _containers() if _docker_answers() else _local(folder) as addresses:
        yield addresses


def _docker_answers() -> bool:
    try:
        with closing(docker.from_env(timeout=5)) as engine:
            return engine.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _local(folder: Path) -> Iterator[Addresses]:
    servers = LocalServers(folder)
    servers.start()
    try:
        yield Addresses(servers.kafka.address, servers.redis.url)
    finally:
        servers.kill()


@contextmanager
def _containers() -> Iterator[Addresses]:
    from testcontainers.community.kafka import KafkaContainer
    from testcontainers.community.redis import RedisContainer

    kafka = (
        KafkaContainer()
        .with_kraft()
        .with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
        .with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
    )
    redis = RedisContainer("redis:8").with_command("redis-server --appendonly yes")
    with kafka, redis:
        url = f"redis://{redis.get_container_host_ip()}:{redis.get_exposed_port(6379)}/0"
        yield Addresses(kafka.get_bootstrap_server(), url)
