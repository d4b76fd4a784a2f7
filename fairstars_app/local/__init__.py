"""Real Kafka and Redis on this machine, with no Docker and no root."""

from fairstars_app.local.kafka import KafkaServer
from fairstars_app.local.ports import free_port
from fairstars_app.local.redis import RedisServer
from fairstars_app.local.servers import LocalServers

__all__ = ["KafkaServer", "LocalServers", "RedisServer", "free_port"]
