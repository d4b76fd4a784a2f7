"""Every query through the client, HTTP and the command line, on a small store and a heavy one."""

import re
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import urlencode

from benchmarks.bench import Bench
from benchmarks.corpus import HEAVY_BUSINESS, HEAVY_USER
from benchmarks.draining import drain
from benchmarks.processes import FAIRSTARS, WORKER, Child, run
from benchmarks.tables import Row, Table
from benchmarks.timing import median_seconds
from benchmarks.verifying import WrongResult
from fairstars.client import Client
from fairstars.settings import Settings

_REPEATS = 7
_SMALL_USER, _SMALL_BUSINESS = 20, 200


class Query(NamedTuple):
    command: str
    method: str
    route: str
    id: str | None = None
    limit: int | None = None


_QUERIES = (
    Query("rating", "rating", "business", HEAVY_BUSINESS),
    Query("histogram", "star_counts", "business/stars", HEAVY_BUSINESS),
    Query("why", "why", "business/why", HEAVY_BUSINESS),
    Query("why", "why", "business/why", HEAVY_BUSINESS, 10),
    Query("months", "months", "business/months", HEAVY_BUSINESS),
    Query("reviews", "business_reviews", "business/reviews", HEAVY_BUSINESS),
    Query("helpful", "most_helpful", "business/helpful", HEAVY_BUSINESS),
    Query("user", "user", "user", HEAVY_USER),
    Query("history", "user_reviews", "user/reviews", HEAVY_USER),
    Query("top", "top", "top"),
    Query("moved", "most_moved", "most-moved"),
    Query("harshest", "harshest", "harshest"),
    Query("generous", "most_generous", "most-generous"),
    Query("decisions", "decisions", "decisions"),
    Query("suspects", "suspects", "suspects"),
)
COMMANDS = {query.command for query in _QUERIES}


def measure(bench: Bench) -> Iterator[Table]:
    sizes = bench.sizes
    for counts in ((_SMALL_USER, _SMALL_BUSINESS), (sizes.heavy_user, sizes.heavy_business)):
        loaded = drain(bench, bench.backlog(partial(bench.corpus.heavy, *counts)), workers=1)
        shape = "user with {:,} reviews and a business with {:,}".format(*counts)
        if counts[0] != _SMALL_USER:
            yield Table(f"A {shape}", [loaded.row("Fairstars")])
        yield Table(
            f"Queries of a {shape}, in milliseconds",
            list(_rows(bench, loaded.settings)),
            f"The median of {_REPEATS} calls; a command runs once. HTTP answers the leaderboards "
            "and `suspects` from its cache.",
        )


def _rows(bench: Bench, settings: Settings) -> Iterator[Row]:
    address = bench.folder / "address"
    with (
        Child((*FAIRSTARS, "serve", "--port=0"), settings, address) as server,
        Client(settings) as client,
    ):
        with Child(WORKER, settings):
            for review in client.user_reviews(HEAVY_USER):
                client.hide(review=review.review_id)
            client.wait_until_settled(600)
        server.wait_for("Serving", address)
        [host] = re.findall(r"http://([^/ ]+)", address.read_text())
        for query in _QUERIES:
            yield _timed(query, client, host)
        ids = [rating.business_id for rating in client.top(1000)]
        many = median_seconds(partial(client.ratings, ids), _REPEATS)
        yield {"Query": f"`ratings` of {len(ids):,}", "Client": many * 1000}


def _timed(query: Query, client: Client, host: str) -> Row:
    ids = [query.id] if query.id else []
    options: dict[str, Any] = {"limit": query.limit} if query.limit else {}
    call = partial(getattr(client, query.method), *ids, **options)
    if (query.id or query.command == "decisions") and not call():
        raise WrongResult(f"`{query.method}` found nothing")
    words = [query.command, *(f"--{name}={value}" for name, value in options.items())]
    path = f"/api/{query.route}?{urlencode(options | ({'id': query.id} if ids else {}))}"
    with closing(HTTPConnection(host, timeout=600)) as http:
        over_http = median_seconds(partial(_get, http, path), _REPEATS)
    command = run((*FAIRSTARS, *words, *ids), client.settings)
    seconds = {
        "Client": median_seconds(call, _REPEATS),
        "Client's CPU": median_seconds(call, _REPEATS, time.process_time),
        "HTTP": over_http,
        "Command": command.seconds,
        "Command's CPU": command.cpu_seconds,
    }
    return {"Query": f"`{' '.join(words)}`"} | {name: s * 1000 for name, s in seconds.items()}


def _get(http: HTTPConnection, path: str) -> None:
    http.request("GET", path)
    response = http.getresponse()
    if not response.read() or response.status != 200:
        raise WrongResult(f"{path} answered {response.status}")
