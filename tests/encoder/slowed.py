"""The `fairstars` command, with an encoder as slow as a large one."""

import time

from fairstars.model.encoder.reading import Reader
from fairstars_app.cli import main

read = Reader.__call__


def slowly(reader, tokens):
    time.sleep(0.05)
    return read(reader, tokens)


Reader.__call__ = slowly
main()
