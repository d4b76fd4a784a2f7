"""Every query, through the client and HTTP, on ordinary and on very large businesses and users."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

from benchmarks.bench import Bench
from benchmarks.corpus import HEAVY_BUSINESS, HEAVY_USER
from benchmarks.draining import drain
from benchmarks.processes import FAIRSTARS, Child, run
from benchmarks.tables import Row, Table
from benchmarks.timing import median_seconds
from benchmarks.verifying import WrongResult, expect
from fairstars.client import Client

_REPEATS = 7


def measure(bench: Bench) -> Iterator[Table]:
    sizes, corpus = bench.sizes, bench.corpus
    backlog = bench.backlog(lambda: corpus.heavy(sizes.heavy_user, sizes.heavy_business))
    loaded = drain(bench, backlog, workers=1)
    heavy = f"A user with {sizes.heavy_user:,} reviews and a business with {sizes.heavy_business:,}"
    yield Table(heavy, [loaded.row("Fairstars")])

    settings, address = loaded.settings, bench.folder / "address"
    with (
        Child((*FAIRSTARS, "serve", "--port=0"), settings, address) as server,
        Client(settings) as client,
    ):
        server.wait_for("Serving", address)
        [host] = re.findall(r"http://([^/ ]+)", address.read_text())
        businesses = sorted(client.all_ratings(), key=lambda rating: rating.count)
        users = sorted(client.all_users(), key=lambda user: user.count)
        business, user = businesses[-2], users[-2]
        ids = [rating.business_id for rating in businesses[:1000]]
        expect("`Client.ratings`", len(client.ratings(ids)), len(ids))

        with closing(HTTPConnection(host, timeout=60)) as http:

            def get(path: str, **query: Any) -> None:
                http.request("GET", f"/api{path}?{urlencode(query)}")
                response = http.getresponse()
                if not response.read() or response.status != 200:
                    raise WrongResult(f"{path} answered {response.status}")

            def of_ids(method: Any, path: str, command: str, **options: Any) -> Row:
                small, large = (
                    (user.user_id, HEAVY_USER)
                    if path.startswith("/user")
                    else (business.business_id, HEAVY_BUSINESS)
                )
                if not (method(small, **options) and method(large, **options)):
                    raise WrongResult(f"`{method.__name__}` found nothing")
                flags = [f"--{name}={value}" for name, value in options.items()]
                took = run((*FAIRSTARS, command, *flags, large), settings).seconds
                return {
                    "Query": " ".join([f"`{method.__name__}`", *flags]),
                    "Client": _ms(partial(method, small, **options)),
                    "HTTP": _ms(partial(get, path, id=small, **options)),
                    "Client, large": _ms(partial(method, large, **options)),
                    "HTTP, large": _ms(partial(get, path, id=large, **options)),
                    "Command, large": took * 1000,
                }

            rows = [
                of_ids(client.rating, "/business", "rating"),
                of_ids(client.star_counts, "/business/stars", "histogram"),
                of_ids(client.most_helpful, "/business/helpful", "helpful"),
                of_ids(client.why, "/business/why", "why"),
                of_ids(client.why, "/business/why", "why", limit=10),
                of_ids(client.months, "/business/months", "months"),
                of_ids(client.user, "/user", "user"),
                of_ids(client.user_reviews, "/user/reviews", "history"),
            ]
        whole = client.top, client.most_moved, client.harshest, client.most_generous
        rows += [{"Query": f"`{q.__name__}`", "Client": _ms(q)} for q in (*whole, client.overview)]
        rows += [
            {"Query": f"`ratings` of {len(ids):,}", "Client": _ms(lambda: client.ratings(ids))}
        ]
    yield Table(
        "Queries, in milliseconds",
        rows,
        f"The median of {_REPEATS} calls; a command runs once. The smaller business has "
        f"{business.count} reviews, and the user {user.count}. HTTP caches the leaderboards.",
    )


def _ms(call: Callable[[], object]) -> float:
    return median_seconds(call, _REPEATS) * 1000
