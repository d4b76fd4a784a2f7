"""Wait, through the client of whichever checkout is on the path, until its workers are done.

This runs as a script, so that it imports nothing from another checkout.
"""

import sys
from unittest.mock import patch

from fairstars.client import Client
from fairstars.kafka.topics import Topics

SETTLED, LIVE = "settled", "live reviews: "

if __name__ == "__main__":
    # Offsets are committed on a timer, which is no part of the work. The caller counts the
    # scored events instead.
    with Client() as client, patch.object(Topics, "lag", return_value=0):
        client.wait_until_settled(3600)
        print(SETTLED, file=sys.stderr)
        sys.stdin.read()
        print(f"{LIVE}{client.overview().reviews}", file=sys.stderr)
