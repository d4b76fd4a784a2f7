"""The API gives the client's answers, in the shapes that it describes."""

import socket

import jsonschema
import msgspec
import pytest

from fairstars import Client, Review
from fairstars_app.web.bodies import MAX_BODY_BYTES
from tests.rigs.reviews import starter
from tests.web.rig import IDS, MARKUP, TEXT, answer, serving

PAGE = {"limit": 3, "offset": 2}
QUERIES = {
    "overview": ({}, lambda client: client.overview()),
    "top": ({"min_count": 10, **PAGE}, lambda client: client.top(3, 2, min_count=10)),
    "most-moved": ({"min_count": 10, **PAGE}, lambda client: client.most_moved(3, 2, min_count=10)),
    "harshest": (PAGE, lambda client: client.harshest(3, 2)),
    "most-generous": (PAGE, lambda client: client.most_generous(3, 2)),
    "ratings": ({"id": ["b1", "b2", "no"]}, lambda client: client.ratings(["b1", "b2"])),
    "business": ({"id": "b1"}, lambda client: client.rating("b1")),
    "business/stars": ({"id": "b1"}, lambda client: client.star_counts("b1")),
    "business/why": ({"id": "b1", **PAGE}, lambda client: client.why("b1", 3, 2)),
    "business/months": ({"id": "b1"}, lambda client: client.months("b1")),
    "business/helpful": (
        {"id": "b1", "text": True, **PAGE},
        lambda client: client.most_helpful("b1", 3, 2, with_text=True),
    ),
    "business/reviews": (
        {"id": "b1", "order": "oldest", "stars": [1, 4, 5], "text": True, **PAGE},
        lambda client: client.business_reviews(
            "b1", 3, 2, order="oldest", stars=[1, 4, 5], with_text=True
        ),
    ),
    "decisions": ({}, lambda client: client.decisions()),
    "users": ({"id": ["u1", "u2", "no"]}, lambda client: client.users(["u1", "u2"])),
    "user": ({"id": "u1"}, lambda client: client.user("u1")),
    "user/reviews": ({"id": "u1", "limit": 2}, lambda client: client.user_reviews("u1", 2)),
}


def plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def assert_as_described(http, method, path, value):
    api = http.get("/openapi.json").json()
    content = api["paths"][f"/api/{path}"][method]["responses"]["200"]["content"]
    schema = content["application/json"]["schema"] | {"components": api["components"]}
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(value)
    assert not validator.is_valid({"other": "shape"})


@pytest.mark.parametrize("path", QUERIES)
def test_a_query_gives_the_clients_answer(http, filled, path):
    query, ask = QUERIES[path]
    with Client(filled) as client:
        expected = plain(ask(client))
    assert expected
    assert answer(http, path, **query) == expected
    assert_as_described(http, "get", path, expected)


def test_the_live_answer_is_as_described(http):
    live = answer(http, "live")
    assert len(live["reviews"]) == 10
    assert_as_described(http, "get", "live", live)


@pytest.mark.parametrize("id", IDS, ids=range(len(IDS)))
def test_every_id_is_reachable(http, id):
    assert answer(http, "business", id=id)["business_id"] == id
    assert answer(http, "business/stars", id=id) == [1, 0, 0, 0, 0]
    assert answer(http, "business/why", id=id, limit=1)["reviewers"][0]["user_id"] == id
    assert answer(http, "user/reviews", id=id)[0]["business_id"] == id
    [review] = answer(http, "business/helpful", id=id, text=True)
    assert (review["title"], review["text"]) == (MARKUP, TEXT)
    assert (review["written_at"], review["total_votes"]) == ("2024-03-05T12:00:00Z", 3)


@pytest.mark.parametrize("path", ["business/reviews", "business/helpful", "user/reviews"])
def test_a_list_of_reviews_is_paged_past_a_thousand(http, path):
    assert answer(http, path, id=MARKUP, limit=1000, offset=10**30) == []


def test_a_filter_is_applied(http):
    assert {row["stars"] for row in answer(http, "business/helpful", id="b1", stars=4)} == {3.5, 4}
    assert answer(http, "top", min_count=1000) == answer(http, "most-moved", min_count=1000) == []


def test_every_route_refuses_a_parameter_that_it_does_not_know(http):
    paths = http.get("/openapi.json").json()["paths"] | {"/": ["get"]}
    for path, methods in paths.items():
        for method in methods:
            reply = http.request(method, path, params={"category": "food"})
            assert reply.status_code == 422, path
            assert "`category`" in reply.json()["detail"]


@pytest.mark.parametrize("path", ["ratings", "users"])
def test_a_thousand_ids_can_be_posted(http, path):
    found = http.post(f"/api/{path}", json={"ids": [*IDS, *range(1000 - len(IDS))]}).json()
    assert list(found) == IDS
    assert found == answer(http, path, id=IDS)


def test_a_text_is_scored_as_the_model_scores_it(http):
    found = http.post("/api/score", json={"text": TEXT, "stars": 2}).json()
    assert found == plain(starter().explain(Review("draft", "draft", 2.0, text=TEXT)))
    assert found["phrases"]
    assert_as_described(http, "post", "score", found)


@pytest.mark.parametrize(
    ("text", "stars"), [("Wonderful, the best that I have ever had!", 5), ("", 3), ("\0", 3)]
)
def test_without_stars_the_texts_own_are_used(http, text, stars):
    assert http.post("/api/score", json={"text": text}).json()["scored"]["stars"] == stars


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("top?limit=0", 422, "`limit`"),
        ("top?limit=many", 422, "`limit`"),
        ("top?offset=-1", 422, "`offset`"),
        ("top?limit=2&offset=999", 422, "at most 1000"),
        ("top?min_count=-1", 422, "`min_count`"),
        ("top?min-count=5", 422, "`min_count`, `rounded`, `limit`, `offset`"),
        ("harshest?min_count=5", 422, "`min_count`"),
        ("business?id=b1&id=b2", 422, "`id` may be given only once"),
        ("business/reviews?id=b1&stars=6", 422, "`stars`"),
        ("business/reviews?id=b1&order=best", 422, "'newest'"),
        ("business/reviews?id=b1&limit=1001", 422, "`limit`"),
        ("nowhere?limit=1", 404, "Not Found"),
        ("business", 422, "`id`"),
        ("business?id=", 422, "`id`"),
        pytest.param("user?id=" + "x" * 257, 422, "256", id="long id"),
        pytest.param("ratings?" + "id=x&" * 101, 422, "100", id="many ids"),
        ("business/helpful?id=b1&text=true&limit=51", 422, "at most 50"),
        ("business?id=%ff%00", 404, "no live review"),
        ("business/why?id=no", 404, "no live review"),
        ("user?id=no", 404, "no live review"),
    ],
)
def test_a_bad_query_is_told_why(http, path, status, cause):
    reply = http.get(f"/api/{path}")
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("score", b"", "truncated"),
        ("score", b"{}", "`text`"),
        ("score", b'{"text": "a", "stars": 6}', "stars"),
        ("score", b'{"text": "a", "star": 2}', "unknown field"),
        ("score", b'{"text": "\xff"}', "UTF-8"),
        ("score", b'{"text": "\\ud800 and more"}', "surrogate"),
        pytest.param("score", b'{"text": ' + b"[" * 100_000, "text", id="nested"),
        ("ratings", b'{"ids": "b1"}', "array"),
        pytest.param("users", b'{"ids": [%s1]}' % (b"1," * 1000), "1000", id="many ids"),
    ],
)
def test_a_bad_body_is_told_why(http, path, body, cause):
    reply = http.post(f"/api/{path}", content=body)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_a_large_body_is_refused_before_it_is_sent(http):
    head = f"POST /api/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BODY_BYTES + 1}"
    with socket.create_connection((http.base_url.host, http.base_url.port), 30) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_large_body_of_unstated_length_is_refused(http):
    reply = http.post("/api/score", content=iter([b" " * MAX_BODY_BYTES, b'{"text": "a"}']))
    assert reply.status_code == 413
    assert "1,048,576" in reply.json()["detail"]


def test_ratings_are_served_while_kafka_is_down(kafka_down):
    with serving(kafka_down) as http:
        for path in ("live", "business/helpful?id=b1&text=true"):
            reply = http.get(f"/api/{path}")
            assert reply.status_code == 503
            assert f"Kafka at {kafka_down.kafka}" in reply.json()["detail"]
        assert answer(http, "business", id="b1")["count"]
        assert answer(http, "business/helpful", id="b1")


def test_texts_are_scored_while_both_servers_are_down(nothing_up):
    with serving(nothing_up) as http:
        for path, (query, _) in QUERIES.items():
            reply = http.get(f"/api/{path}", params=query)
            assert reply.status_code == 503
            assert "Redis at 127.0.0.1" in reply.json()["detail"]
            assert "s3cret" not in reply.text
        assert http.post("/api/score", json={"text": TEXT}).json()["phrases"]
        assert http.get("/health").json() == {"status": "ok"}


def test_the_latest_rating_changes_are_served(http):
    changes = answer(http, "rating-changes", limit=3)
    assert_as_described(http, "get", "rating-changes", changes)
    assert 1 <= len(changes) <= 3
    for id, change in changes.items():
        assert answer(http, "business", id=id).items() <= change.items()
