"""How to reach Kafka with kafka-python."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from murmurhash2 import murmurhash2

from fairstars.errors import FairstarsError, Unavailable
from fairstars.settings import Settings

CONNECT_TIMEOUT_MS = 8000


def connection(settings: Settings) -> dict[str, Any]:
    """Keyword arguments that every kafka-python client takes."""
    arguments: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "client_id": "fairstars",
        "security_protocol": settings.kafka_security,
    }
    if settings.kafka_security.endswith("SSL"):
        arguments["ssl_context"] = _tls(settings)
    if settings.kafka_security.startswith("SASL"):
        if not (settings.kafka_username and settings.kafka_password):
            raise FairstarsError("SASL needs FAIRSTARS_KAFKA_USERNAME and FAIRSTARS_KAFKA_PASSWORD")
        arguments["sasl_mechanism"] = settings.kafka_mechanism
        arguments["sasl_plain_username"] = settings.kafka_username
        arguments["sasl_plain_password"] = settings.kafka_password
    return arguments


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        # From 3.13 this is on, and refuses the authority that a plain `openssl req -x509` makes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise FairstarsError(
            f"cannot load FAIRSTARS_KAFKA_CA_FILE, _CERT_FILE or _KEY_FILE: {error}"
        ) from None
    return context


def partition_of(key: bytes, partitions: int) -> int:
    """The partition that Kafka's Java client would pick."""
    return (murmurhash2(key, 0x9747B28C) & 0x7FFFFFFF) % partitions


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    """Turn kafka-python's errors into Unavailable (worth a retry) or FairstarsError."""
    from kafka.errors import KafkaError, RetriableError

    from fairstars.kafka.refusals import refusal

    try:
        yield
    except RetriableError as error:
        if "Unable to bootstrap" in str(error) and (why := refusal(connection(settings))):
            raise FairstarsError(f"Kafka at {settings.kafka} {why}") from None
        raise Unavailable(
            f"Kafka at {settings.kafka} does not answer ({error}). Check FAIRSTARS_KAFKA and "
            "FAIRSTARS_KAFKA_SECURITY, or start local servers with `fairstars up`."
        ) from error
    except KafkaError as error:
        raise FairstarsError(f"Kafka at {settings.kafka} refused: {error}") from error
