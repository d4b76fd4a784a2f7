"""`python -m tests.rigs.deaf worker` is a worker that never gets a record, and is quick to tell."""

from fairstars_app.cli import main
from streams.kafka.fetcher import Fetcher
from streams.worker import health

if __name__ == "__main__":
    seek = Fetcher.seek
    Fetcher.seek = lambda fetcher, topic_id, places: seek(fetcher, topic_id, [])
    health.STALLED_SECONDS = health.HUNG_SECONDS = 2
    main()
