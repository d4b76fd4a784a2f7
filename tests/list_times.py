"""Time the lists through the client, HTTP and the command line: python -m tests.list_times."""

import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.hardware import describe_hardware
from benchmarks.tables import Table
from benchmarks.timing import median_seconds
from fairstars import Client, Settings
from fairstars.store.database import Database, pages
from fairstars.store.writing.writer import Writer
from fairstars_app.local import RedisServer
from tests.rigs.redis_cluster import redis_cluster
from tests.rigs.store import SETTINGS, changes, drain, scored
from tests.web.rig import answer, serving

# The client's method, the route, the command, an id, and the options.
_HELPFUL = "most_helpful", "business/helpful", "helpful", "large"
_DATED = "business_reviews", "business/reviews", "reviews", "large"
QUERIES = [
    (*_HELPFUL, {}),
    (*_HELPFUL, {"offset": 50_000}),
    (*_HELPFUL, {"offset": 99_990}),
    (*_DATED, {}),
    (*_DATED, {"order": "oldest", "stars": 1}),
    (*_DATED, {"offset": 50_000}),
    ("user_reviews", "user/reviews", "history", "prolific", {}),
    ("top", "top", "top", None, {}),
    ("top", "top", "top", None, {"min_count": 9}),
]


def site():
    """One business with 100,000 reviews, one user with 10,000, and many small businesses."""
    draw = random.Random(0)
    for n in range(300_000):
        stars, total = draw.choice((1, 2, 3, 4, 4, 5, 5, 5, 5, 5)), draw.choice((0, 0, 0, 1, 3, 40))
        business, user = "large", f"u{draw.randrange(60_000)}"
        if n >= 100_000:
            business, user = f"b{int(60_000 * draw.random() ** 5)}", None if n % 20 else "prolific"
        figures = draw.uniform(1, 5), draw.uniform(400, 600), draw.uniform(0, 0.5) + stars / 10
        votes = {"helpful_votes": draw.randint(0, total), "total_votes": total}
        yield scored(f"r{n}", business, stars, user, *figures, **votes)


def measure(name, url):
    settings = Settings(redis_url=url)
    writer = Writer(Database(settings), SETTINGS)
    for page in pages(site(), 10_000):
        writer.write(changes(page))
    drain(writer)
    for node in writer.database.primaries():
        node.config_resetstat()
    rows = []
    with Client(settings) as client, serving(settings) as http:
        for method, route, command, id, options in QUERIES:
            ids = [id] if id else []
            call = partial(getattr(client, method), *ids, **options)
            assert len(call()) == 10
            get = partial(answer, http, route, **options, **({"id": id} if id else {}))
            flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
            words = [sys.executable, "-m", "fairstars_app", command, *ids, *flags]
            run = partial(subprocess.check_output, [*words, "--redis-url", url])
            times = {
                "Client": median_seconds(call, 51),
                "Client's CPU": median_seconds(call, 51, time.process_time),
                "HTTP": median_seconds(get, 51),
                "Command": median_seconds(run, 3),
            }
            row = {column: seconds * 1000 for column, seconds in times.items()}
            rows.append({"Query": " ".join([command, *flags])} | row)
        businesses = client.overview().businesses
    means = [
        (figures["usec_per_call"], command.removeprefix("cmdstat_"))
        for node in writer.database.primaries()
        for command, figures in node.info("commandstats").items()
    ]
    note = "{:,} businesses. The slowest kind of Redis call took {:.0f} us on average: {}."
    return Table(f"{name}: median milliseconds", rows, note.format(businesses, *max(means)))


if __name__ == "__main__":
    print(describe_hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        with RedisServer(Path(folder, "one")) as server:
            print(measure("One server", server.url).markdown(), end="\n\n")
        with redis_cluster(Path(folder, "cluster")) as nodes:
            print(measure("Three primaries", f"redis+cluster://{nodes[0].address}").markdown())
