"""A Redis Cluster of three primaries."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from redis import Redis

from fairstars_app.local import RedisServer, free_port

SLOTS = [(0, 5460), (5461, 10922), (10923, 16383)]


@contextmanager
def redis_cluster(
    folder: Path, config: Mapping[str, str] | None = None, tls: bool = False
) -> Iterator[list[RedisServer]]:
    """Give the nodes, once each of them sees every slot served."""
    with ExitStack() as stack:
        nodes, clients = [], []
        for number, slots in enumerate(SLOTS):
            own = {"cluster-enabled": "yes", "cluster-port": str(free_port()), **(config or {})}
            if tls:
                own |= {"tls-port": str(free_port()), "tls-cluster": "yes"}
            node = stack.enter_context(RedisServer(folder / str(number), config=own))
            client = stack.enter_context(Redis("127.0.0.1", node.port))
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            for other in nodes:
                bus = other.config["cluster-port"]
                client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
            nodes.append(node)
            clients.append(client)
        deadline = time.monotonic() + 60
        while any(client.cluster("INFO")["cluster_state"] != "ok" for client in clients):
            assert time.monotonic() < deadline, "the cluster did not form"
            time.sleep(0.1)
        yield nodes
