"""Relays in front of a test's servers: one loses a reply, and one resets connections."""

import asyncio
import socket
import socketserver
import struct
import threading
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress

from fairstars_app.local import free_port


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
                if (
                    self.server.to_lose
                    and b"-rows:" in command
                    and b"EVALSHA" in command
                    and len(command) > 2000
                ):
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


class _Resetter:
    def __init__(self, port, loop):
        self._port, self._loop, self._open = port, loop, set()

    async def listen(self):
        self.server = await asyncio.start_server(self._relay, "127.0.0.1", free_port())
        self.address = f"127.0.0.1:{self.server.sockets[0].getsockname()[1]}"

    async def _relay(self, from_client, to_client):
        self._open.add(to_client)
        with suppress(OSError), closing(to_client):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
            await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))
        self._open.discard(to_client)

    async def _reset(self):
        doomed = [each for each in self._open if not each.is_closing()]
        for each in doomed:
            no_linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            each.get_extra_info("socket").setsockopt(*no_linger)
            each.transport.abort()
        return len(doomed)

    def reset(self):
        """Send every client a TCP reset, and return their count."""
        return asyncio.run_coroutine_threadsafe(self._reset(), self._loop).result()


async def _copy(reader, writer):
    with suppress(OSError), closing(writer):
        while data := await reader.read(1 << 18):
            writer.write(data)
            await writer.drain()


@contextmanager
def resetting_proxy(port):
    """A relay at `address` for the loopback server on `port`."""
    started = Future()

    async def run():
        proxy, stopping = _Resetter(port, asyncio.get_running_loop()), Future()
        await proxy.listen()
        started.set_result((proxy, stopping))
        await asyncio.wrap_future(stopping)
        proxy.server.close()
        if await proxy._reset():
            await asyncio.sleep(0.1)  # Their relays end by themselves.

    threading.Thread(target=asyncio.run, args=[run()], daemon=True).start()
    proxy, stopping = started.result(10)
    try:
        yield proxy
    finally:
        stopping.set_result(None)
