"""Run a write in a thread that stops before each round trip to Redis."""

import threading

from redis.exceptions import ConnectionError

from fairstars import Unavailable
from fairstars.store.session import Session, script
from fairstars.store.writing.offsets import LostWrites

_send = Session.send
_PUBLISH = script("publish", [])[1]


def gated_send(session, calls):
    """In place of `Session.send`."""
    thread = threading.current_thread()
    if isinstance(thread, Stalled) and calls:
        return thread.gate(session, calls)
    return _send(session, calls)


class Stalled(threading.Thread):
    def __init__(self, work):
        super().__init__(daemon=True)
        self._work, self._go, self._stopped = work, threading.Semaphore(0), threading.Semaphore(0)
        self._lands, self._error = None, None
        self.finished = self.succeeded = self.has_published = False
        self.start()
        self._wait()

    def run(self):
        try:
            self._work()
            self.succeeded = True
        except (Unavailable, LostWrites):
            pass
        except Exception as error:
            self._error = error
        self.finished = True
        self._stopped.release()

    def gate(self, session, calls):
        if self._lands is None:
            self._stopped.release()
            self._go.acquire()
        if self._lands is None:
            self.has_published = any(command[1:2] == (_PUBLISH,) for _, command in calls)
            return _send(session, calls)
        landed, self._lands = calls[: self._lands], 0
        _send(session, landed)
        raise ConnectionError("the connection is gone")

    def step(self):
        """Let one round trip through."""
        self._go.release()
        self._wait()

    def die(self, landing=0):
        """Only the first commands of the next round trip reach Redis, and nothing after them."""
        self._lands = landing
        self.step()

    def _wait(self):
        assert self._stopped.acquire(timeout=120)
        if self._error:
            raise self._error
