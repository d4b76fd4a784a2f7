"""Ports on loopback."""

import random
import socket

HOST = "127.0.0.1"

# Below the range that the system gives to outgoing connections, one of which could otherwise
# take the port before its server has started, or while it restarts.
_unused = list(range(20_000, 32_000))
random.SystemRandom().shuffle(_unused)


def why_unusable(port: int) -> str | None:
    """The system's reason why a server could not listen on this port, or None if it could."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            return error.strerror
    return None


def free_port() -> int:
    """A port that nothing listens on, and that this process has not been given before."""
    while why_unusable(port := _unused.pop()):
        pass
    return port
