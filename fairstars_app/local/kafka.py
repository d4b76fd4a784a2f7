"""One Apache Kafka node: broker and KRaft controller in one process."""

import secrets
import subprocess

from fairstars.errors import FairstarsError
from fairstars_app.local.ports import HOST, free_port
from fairstars_app.local.programs import java, kafka_jars
from fairstars_app.local.server import Server

_JVM = [
    "-Xms256m",
    "-Xmx768m",
    # A broker mostly moves bytes. On a few cores, the optimising compiler and a concurrent
    # collector cost more than they save.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
]

_CONFIG = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "num.network.threads": "2",
    "num.io.threads": "2",
    "log.cleaner.dedupe.buffer.size": str(32 << 20),
    "socket.send.buffer.bytes": "-1",
    "socket.receive.buffer.bytes": "-1",
    # A start waits for a few heartbeats, and after a crash for the old session to end.
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "3000",
}


class KafkaServer(Server):
    """Kafka at `address`. `config` holds broker properties.

    Any `listeners` and `listener.security.protocol.map` in it are added to the plain listener.
    """

    name = "Kafka"

    def _properties(self) -> dict[str, str]:
        controller = f"{HOST}:{free_port()}"
        config = _CONFIG | {"controller.quorum.voters": f"1@{controller}"} | self.config
        for key, own in {
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        }.items():
            config[key] = f"{own},{config[key]}" if key in config else own
        return config

    def _cluster_id(self) -> str:
        return secrets.token_urlsafe(16)

    def _prepare(self) -> list[str]:
        properties = "".join(f"{key}={value}\n" for key, value in self._properties().items())
        (self.folder / "server.properties").write_text(properties)

        jvm = [java(), *_JVM, "-cp", str(kafka_jars() / "*")]
        if not (self.folder / "data/bootstrap.checkpoint").exists():
            self._format(jvm)
        return [*jvm, "kafka.Kafka", "server.properties"]

    def _format(self, jvm: list[str]) -> None:
        options = ["--config=server.properties", f"--cluster-id={self._cluster_id()}"]
        run = subprocess.run(
            [*jvm, "kafka.tools.StorageTool", "format", *options],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if run.returncode:
            raise FairstarsError(f"Kafka could not format {self.folder}: {run.stdout}{run.stderr}")

    def _is_ready(self, log: str) -> bool:
        return "Kafka Server started" in log
