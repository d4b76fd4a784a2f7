"""A relay in front of a test's Redis that can lose a reply."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.doomed = False
        with suppress(OSError), socket.create_connection(self.server.target) as redis:
            threading.Thread(target=self.forward, args=[redis], daemon=True).start()
            while (reply := redis.recv(65536)) and not self.doomed:
                self.request.sendall(reply)
            self.server.lost += self.doomed

    def forward(self, redis):
        with suppress(OSError):
            while command := self.request.recv(65536):
                if self.server.to_lose and b"put_review" in command and len(command) > 2000:
                    self.server.to_lose -= 1
                    self.doomed = True
                redis.sendall(command)
            redis.shutdown(socket.SHUT_RDWR)


@contextmanager
def lossy_proxy(host, port):
    """Set `to_lose`, and so many writes run in Redis but are never answered; `lost` counts them."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads = True
        server.target, server.to_lose, server.lost = (host, port), 0, 0
        server.url = f"redis://127.0.0.1:{server.server_address[1]}/0"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
