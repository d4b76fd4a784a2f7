"""Kafka brokers that workers reach through relays, which can reset their connections."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from kafka import KafkaAdminClient

from fairstars_app.local import KafkaServer, free_port
from tests.rigs.proxy import resetting_proxy
from tests.rigs.worker import eventually


class _Node(KafkaServer):
    def __init__(self, folder, number, controllers, config):
        self.number, self.relayed_port, self.proxy = number, free_port(), None
        self._controllers = controllers
        super().__init__(folder, config=config)

    def _properties(self):
        own = f"PLAINTEXT://{self.address}"
        relayed = f"RELAYED://127.0.0.1:{self.relayed_port}"
        return super()._properties() | {
            "node.id": str(self.number),
            "controller.quorum.voters": ",".join(
                f"{n}@{at}" for n, at in self._controllers.items()
            ),
            "offsets.topic.replication.factor": str(len(self._controllers)),
            "listeners": f"{own},{relayed},CONTROLLER://{self._controllers[self.number]}",
            "advertised.listeners": f"{own},RELAYED://{self.proxy.address}",
            "listener.security.protocol.map": ",".join(
                f"{name}:PLAINTEXT" for name in ("PLAINTEXT", "RELAYED", "CONTROLLER")
            ),
        }

    def _cluster_id(self):
        return "ZmFpcnN0YXJzLWNsdXN0ZQ"


class KafkaCluster:
    """Every node is a broker and a controller, so of three, any one may be down."""

    def __init__(self, nodes):
        self.nodes = nodes
        self.address = ",".join(node.address for node in nodes)

    def relayed(self, settings):
        return replace(settings, kafka=",".join(node.proxy.address for node in self.nodes))

    def reset(self):
        """Reset every relayed connection, and return their count."""
        return sum(node.proxy.reset() for node in self.nodes)

    def _admin(self):
        running = [node.address for node in self.nodes if node.pid]
        return closing(KafkaAdminClient(bootstrap_servers=running))

    def leader(self, topic, partition=0):
        def found():
            with self._admin() as admin:
                [described] = admin.describe_topics([topic])
            leaders = {p["partition_index"]: p["leader_id"] for p in described["partitions"]}
            return next((n for n in self.nodes if n.number == leaders.get(partition)), None)

        return eventually(found)

    def coordinator(self):
        """Of every group, as their offsets have one partition here."""
        return self.leader("__consumer_offsets")

    def heal(self):
        """Start what is down, and wait until every replica is in sync."""

        def in_sync():
            with self._admin() as admin:
                partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
                brokers = admin.describe_cluster()["brokers"]
            whole = all(len(p["isr_nodes"]) == len(p["replica_nodes"]) for p in partitions)
            return whole and len(brokers) == len(self.nodes)

        with ThreadPoolExecutor() as pool:  # None is ready before most of them are.
            list(pool.map(_Node.start, self.nodes))
        eventually(in_sync, 120)


@contextmanager
def kafka_cluster(folder, size=3, config=None):
    controllers = {number: f"127.0.0.1:{free_port()}" for number in range(1, size + 1)}
    nodes = [_Node(folder / str(number), number, controllers, config) for number in controllers]
    with ExitStack() as stack:
        for node in nodes:
            node.proxy = stack.enter_context(resetting_proxy(node.relayed_port))
            stack.callback(node.kill)
        cluster = KafkaCluster(nodes)
        cluster.heal()
        yield cluster
