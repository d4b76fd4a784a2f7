"""Two Kafka brokers set up like a managed cluster: logins, TLS, ACLs and two replicas."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from kafka import KafkaAdminClient, admin

from fairstars.settings import Settings
from fairstars_app.local import KafkaServer, free_port
from tests.rigs.certificates import Certificates
from tests.rigs.worker import eventually

PASSWORD = "kafka-s3cret,=/@"

# Each listener's protocol. The plain one is the tests' own way in, with every right.
_LISTENERS = {"SASL": "SASL_PLAINTEXT", "SASLTLS": "SASL_SSL", "TLS": "SSL", "MUTUAL": "SSL"}
_LOGINS = {
    "plain": f'plain.PlainLoginModule required user_owner="{PASSWORD}" user_limited="{PASSWORD}"',
    "scram-sha-256": "scram.ScramLoginModule required",
    "scram-sha-512": "scram.ScramLoginModule required",
}


class _Broker(KafkaServer):
    def __init__(self, folder: Path, node: int, controller: str, tls: Certificates) -> None:
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in _LISTENERS}
        self._controller = f",CONTROLLER://{controller}" if node == 1 else ""
        protocols = ",".join(f"{name}:{protocol}" for name, protocol in _LISTENERS.items())
        config = {
            "node.id": str(node),
            "process.roles": "broker,controller" if node == 1 else "broker",
            "controller.quorum.voters": f"1@{controller}",
            "default.replication.factor": "2",
            "min.insync.replicas": "2",
            "offsets.topic.replication.factor": "2",
            "broker.session.timeout.ms": "9000",
            "listener.security.protocol.map": protocols,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:owner;User:certified",
            "sasl.enabled.mechanisms": ",".join(_LOGINS).upper(),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": tls.server,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": tls.authority,
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/,DEFAULT",
            "listener.name.mutual.ssl.client.auth": "required",
        }
        for listener in ("sasl", "sasltls"):
            for mechanism, login in _LOGINS.items():
                key = f"listener.name.{listener}.{mechanism}.sasl.jaas.config"
                config[key] = f"org.apache.kafka.common.security.{login};"
        super().__init__(folder, config=config)

    def _properties(self) -> dict[str, str]:
        addresses = {"PLAINTEXT": self.address} | self.addresses
        listeners = ",".join(f"{name}://{address}" for name, address in addresses.items())
        return super()._properties() | {"listeners": listeners + self._controller}

    def _cluster_id(self) -> str:
        return "ZmFpcnN0YXJzLXNlY3VyZQ"


class SecureKafka:
    """The user `owner` and the client certificate may do anything, and `limited` nothing."""

    def __init__(self, broker: _Broker, client: KafkaAdminClient, tls: Certificates) -> None:
        self.address, self.admin = broker.address, client
        self._addresses, self._tls = broker.addresses, tls

    def through(self, listener: str, settings: Settings, **changes: str | None) -> Settings:
        """`settings`, with all that it takes to connect to a listener."""
        protocol = _LISTENERS[listener]
        own = {"kafka": self._addresses[listener], "kafka_security": protocol}
        if protocol.startswith("SASL"):
            own |= {"kafka_username": "owner", "kafka_password": PASSWORD}
        if protocol.endswith("SSL"):
            own |= {"kafka_ca_file": self._tls.authority}
        if listener == "MUTUAL":
            own |= {"kafka_cert_file": self._tls.client, "kafka_key_file": self._tls.client_key}
        return replace(settings, **own | changes)

    def allow(self, user: str, operation: str, kind: str, name: str) -> None:
        """A name that ends in * is a prefix."""
        pattern = admin.ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
        resource = admin.ResourcePattern(admin.ResourceType[kind], name.rstrip("*"), pattern)
        right = admin.ACLOperation[operation], admin.ACLPermissionType.ALLOW
        result = self.admin.create_acls([admin.ACL(f"User:{user}", "*", *right, resource)])
        assert not result["failed"]


@contextmanager
def secure_kafka(folder: Path, tls: Certificates) -> Iterator[SecureKafka]:
    controller = f"127.0.0.1:{free_port()}"
    brokers = [_Broker(folder / str(node), node, controller, tls) for node in (1, 2)]
    try:
        brokers[0].start()
        with closing(KafkaAdminClient(bootstrap_servers=brokers[0].address)) as client:
            for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
                login = admin.UserScramCredentialUpsertion("owner", mechanism, PASSWORD)
                assert client.alter_user_scram_credentials([login]) == {"owner": None}
            brokers[1].start()
            eventually(lambda: len(client.describe_cluster()["brokers"]) == 2)
            yield SecureKafka(brokers[0], client, tls)
    finally:
        for broker in brokers:
            broker.kill()
