"""`python -m tests.rigs.spreading` has two children print their ids, and wait for a signal."""

import os
import signal
import time

from fairstars.errors import FairstarsError
from streams.operations.processes import Processes


def fail(*_):
    raise FairstarsError("a child's own words")


def wait(*_):
    signal.signal(signal.SIGUSR1, fail)
    os.write(1, b"%d\n" % os.getpid())
    time.sleep(600)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with Processes(2) as processes:
        processes.map(wait, range(2))
