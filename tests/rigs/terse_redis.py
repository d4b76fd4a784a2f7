"""A Cluster of one node whose INFO has `run_id:0` and little else, as a serverless one's has."""

import re
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from redis import Redis

from fairstars_app.local import RedisServer, free_port
from tests.rigs.worker import eventually

_KEPT = (b"# Server", b"# Replication", b"# Cluster")


def _terse(info):
    kept = [section for section in info.split(b"\r\n\r\n") if section.startswith(_KEPT)]
    return re.sub(rb"run_id:\w+", b"run_id:0", b"\r\n\r\n".join(kept))


class _Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as redis:
            threading.Thread(target=self.forward, args=[redis], daemon=True).start()
            with redis.makefile("rb") as replies:
                # In RESP2, all but the body of a bulk string is a line.
                for line in replies:
                    if re.match(rb"\$\d", line):
                        body = replies.read(int(line[1:]) + 2)[:-2]
                        if re.match(rb"# [A-Z]\w+\r\n", body):
                            body = _terse(body)
                        line = b"$%d\r\n%b\r\n" % (len(body), body)
                    self.wfile.write(line)

    def forward(self, redis):
        with suppress(OSError):
            while command := self.request.recv(65536):
                redis.sendall(command)
            redis.shutdown(socket.SHUT_RDWR)


@contextmanager
def terse_redis(folder):
    """Give the relay, with its `url`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as relay:
        host, port = relay.server_address
        config = {
            "cluster-enabled": "yes",
            "cluster-port": str(free_port()),
            # Clients go on to the address that the node announces.
            "cluster-announce-ip": host,
            "cluster-announce-port": str(port),
        }
        with RedisServer(folder, config=config) as node, Redis.from_url(node.url) as client:
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
            eventually(lambda: client.cluster("INFO")["cluster_state"] == "ok")
            relay.daemon_threads = True
            relay.target, relay.url = (host, node.port), f"redis+cluster://{host}:{port}"
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            try:
                yield relay
            finally:
                relay.shutdown()
