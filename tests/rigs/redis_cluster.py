"""A Redis Cluster of three primaries."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from redis import Redis

from fairstars_app.local import RedisServer, free_port
from tests.rigs.worker import eventually

SLOTS = 16_384


@contextmanager
def redis_cluster(
    folder: Path, config: Mapping[str, str] | None = None, tls: bool = False, primaries: int = 3
) -> Iterator[list[RedisServer]]:
    """Give the nodes, once each of them sees every slot served."""
    with ExitStack() as stack:
        nodes, clients = [], []
        for number in range(primaries):
            first, end = (round(SLOTS * n / primaries) for n in (number, number + 1))
            own = {"cluster-enabled": "yes", "cluster-port": str(free_port()), **(config or {})}
            if tls:
                own |= {"tls-port": str(free_port()), "tls-cluster": "yes"}
            node = stack.enter_context(RedisServer(folder / str(number), config=own))
            client = stack.enter_context(Redis("127.0.0.1", node.port))
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            for other in nodes:
                bus = other.config["cluster-port"]
                client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
            nodes.append(node)
            clients.append(client)
        eventually(lambda: all(c.cluster("INFO")["cluster_state"] == "ok" for c in clients))
        yield nodes


@contextmanager
def replica_of(nodes: list[RedisServer], folder: Path) -> Iterator[Redis]:
    """Add a replica of the first node, and give a client of it once it has caught up."""
    first = nodes[0]
    config = first.config | {"cluster-port": str(free_port())}
    with RedisServer(folder, config=config) as replica, Redis.from_url(replica.url) as client:
        for node in nodes:
            bus = node.config["cluster-port"]
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        eventually(lambda: client.cluster("INFO")["cluster_state"] == "ok")
        primary = Redis.from_url(first.url).execute_command("CLUSTER", "MYID")
        client.execute_command("CLUSTER", "REPLICATE", primary)
        eventually(lambda: client.info("replication").get("master_link_status") == "up")
        yield client
