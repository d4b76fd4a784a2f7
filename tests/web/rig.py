"""A real HTTP server on loopback, and reviews whose ids and text are awkward."""

import threading
from contextlib import contextmanager

import httpx

from fairstars import Settings
from fairstars_app.web.app import create_app
from fairstars_app.web.listening import listen, server_for, url_of
from tests.rigs.reviews import starter

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
IDS = [MARKUP, "a/b", "..", ".", "{x}:y}", "50% &id=#?+", " café 🍜 ", "__proto__", "W" * 256]
TEXT = f"🍜🍜 Absolutely wonderful food, the best that I have had! {MARKUP} The staff were rude."

# Each id names a business, and its only reviewer. Two more businesses give that user a bias.
AWKWARD = [
    {"review_id": id, "business_id": id, "user_id": id, "stars": 1, "title": MARKUP, "text": TEXT}
    | {"created_at": "2024-03-05T12:00:00Z", "helpful_votes": 2, "total_votes": 3}
    for id in IDS
] + [
    {"review_id": f"{shop}{number}", "business_id": shop, "user_id": id, "stars": 1, "text": TEXT}
    | {"created_at": "2023-01-01T00:00:00Z"}
    for number, id in enumerate(IDS)
    for shop in ("inn", "bar")
]

# A year of praise, and then twenty new accounts in one day.
ATTACKED = "Joe's  $(mill) `inn` <b>"
SURGE = [
    {"review_id": f"mill{n}", "business_id": ATTACKED, "user_id": f"guest{n}"}
    | {"stars": 5 - n % 2 if n < 12 else 1, "created_at": f"{day}T12:00:00Z"}
    for n, day in enumerate([f"2023-{month:02}-15" for month in range(1, 13)] + ["2024-01-20"] * 20)
]


def named(servers, name):
    topics = {"topic": name, "scored_topic": f"{name}.scored", "dead_topic": f"{name}.dead"}
    return Settings(**servers._asdict(), **topics, group=name, redis_prefix=name, partitions=3)


@contextmanager
def serving(settings, token=None):
    """Give an HTTP client of the server."""
    server = server_for(create_app(settings, starter(), token))
    with listen("127.0.0.1", 0) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                yield http
        finally:
            server.should_exit = True
            thread.join()


def answer(http, path, **query):
    reply = http.get(f"/api/{path}", params=query)
    assert reply.status_code == 200, reply.text
    return reply.json()
