"""How to reach Kafka with confluent-kafka, which carries the worker's records."""

import logging
import ssl
from typing import Any

from confluent_kafka import KafkaError

from fairstars.settings import Settings

# Waiting cures none of these.
_REFUSALS = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_COMMIT_OFFSET_SIZE,
    KafkaError.INVALID_RECORD,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TIMESTAMP,
    KafkaError.OFFSET_METADATA_TOO_LARGE,
    KafkaError.POLICY_VIOLATION,
}


def is_refusal(error: KafkaError) -> bool:
    return error.code() in _REFUSALS


def describe(error: KafkaError) -> str:
    return f"{error.name()} ({error.str()})"


def configuration(settings: Settings) -> dict[str, Any]:
    """What every client takes. kafka-python connects first, and names a wrong setting."""
    options = {
        "bootstrap.servers": settings.kafka.replace(" ", ""),
        "client.id": "fairstars",
        "security.protocol": settings.kafka_security,
        "logger": logging.getLogger("librdkafka"),
        "allow.auto.create.topics": False,
        "enable.metrics.push": False,
        "socket.keepalive.enable": True,
        "socket.timeout.ms": 20_000,
        "reconnect.backoff.ms": 50,
        "reconnect.backoff.max.ms": 1000,
        "topic.metadata.refresh.interval.ms": 10_000,
    }
    if settings.kafka_security.endswith("SSL"):
        system = ssl.get_default_verify_paths()
        options["ssl.ca.location"] = settings.kafka_ca_file or system.cafile or system.capath
        if settings.kafka_cert_file:
            options["ssl.certificate.location"] = settings.kafka_cert_file
            options["ssl.key.location"] = settings.kafka_key_file or settings.kafka_cert_file
    if settings.kafka_security.startswith("SASL"):
        options["sasl.mechanism"] = settings.kafka_mechanism
        options["sasl.username"] = settings.kafka_username
        options["sasl.password"] = settings.kafka_password
    return options
