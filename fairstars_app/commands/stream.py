"""Run a worker, and watch what it scores."""

import click

from fairstars.settings import Settings
from fairstars_app.options import KAFKA, RATING, REDIS, with_settings
from fairstars_app.reading_options import with_mapping
from fairstars_app.tables import print_json_lines


@click.command()
@with_settings(*RATING, *KAFKA, "group", *REDIS, "metrics_host", "metrics_port")
@with_mapping
def worker(settings: Settings) -> None:
    """Score reviews from Kafka, and keep ratings current in Redis.

    Start as many as there are partitions. SIGTERM or Ctrl-C finishes the work in hand.
    """
    from streams.logs import start_logging
    from streams.worker.main import run_worker

    start_logging()
    run_worker(settings)


@click.command()
@click.option("--ratings", is_flag=True, help="Print rating changes instead.")
@click.option("--from-start", is_flag=True, help="Begin with the oldest event.")
@click.option("--limit", type=click.IntRange(1), help="Stop after this many.")
@click.option("--timeout", type=click.FloatRange(0), help="Stop after this many quiet seconds.")
@with_settings(*KAFKA)
def tail(
    settings: Settings, ratings: bool, from_start: bool, limit: int | None, timeout: float | None
) -> None:
    """Print scored reviews as JSON lines, as they arrive.

    It begins with the last few of each partition. A delete is {"review_id": ..., "deleted": true}.
    """
    from contextlib import closing
    from itertools import islice

    from fairstars.events import Deletion
    from fairstars.kafka.consuming import Feed, Output

    printed, output = 0, (Output.ratings if ratings else Output.scored)(settings)
    with closing(Feed(settings, output, from_start, last=5, timeout=timeout)) as feed:
        while printed != limit and (events := feed.poll()) is not None:
            lines = [
                {"review_id": e.review_id, "deleted": True} if isinstance(e, Deletion) else e
                for e in islice(events, limit and limit - printed)
            ]
            print_json_lines(lines)
            printed += len(lines)


COMMANDS = [worker, tail]
