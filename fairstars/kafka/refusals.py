"""Tell a refused certificate or login from an outage.

kafka-python retries them all alike, and then reports only a timeout. So this makes single
connections through its network layer, and looks at how far each one gets.
"""

from typing import Any

from kafka.errors import KafkaError
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

_TIMEOUT_MS = 2000


def refusal(arguments: dict[str, Any]) -> str | None:
    """What a broker refuses about these client arguments, or None if that is not the trouble."""
    protocol = arguments["security_protocol"]
    for server in arguments["bootstrap_servers"][:3]:
        full = arguments | {"bootstrap_servers": [server]}
        failure = _failure(full)
        if failure is None:
            return None
        if "CERTIFICATE_VERIFY_FAILED" in failure:
            return (
                f"has a certificate that is not trusted ({failure}): check FAIRSTARS_KAFKA_CA_FILE"
            )
        if "ALERT" in failure and any(word in failure for word in ("CERTIFICATE", "UNKNOWN_CA")):
            return "wants a client certificate that it trusts: check FAIRSTARS_KAFKA_CERT_FILE"
        # A broker hangs up on a bad login, but tells anyone its version. The login is tried
        # again in case the broker has only just come up.
        anonymous = full | {"security_protocol": protocol.removeprefix("SASL_")}
        if anonymous != full and _failure(anonymous) is None and _failure(full):
            return (
                f"refused the {arguments['sasl_mechanism']} login: check FAIRSTARS_KAFKA_USERNAME, "
                "FAIRSTARS_KAFKA_PASSWORD, FAIRSTARS_KAFKA_MECHANISM and FAIRSTARS_KAFKA_SECURITY"
            )
    return None


def _failure(arguments: dict[str, Any]) -> str | None:
    network = NetworkSelector()
    manager = KafkaConnectionManager(network, **arguments)

    async def connect() -> None:
        for broker in manager.cluster.bootstrap_brokers()[:1]:
            await manager.get_connection(broker.node_id, _TIMEOUT_MS, refresh_metadata_on_err=False)

    try:
        network.run(connect)
    except (KafkaError, OSError) as error:
        return str(error)
    finally:
        manager.close()
        network.close()
    return None
