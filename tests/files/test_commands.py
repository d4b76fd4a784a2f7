"""score, publish, ratings and export, from the command line."""

import json
from contextlib import closing

import pytest
from click.testing import CliRunner

from fairstars.client import Client
from fairstars.events import Review
from fairstars_app.cli import main
from tests.rigs.reviews import history, reviews, starter
from tests.rigs.worker import Worker, environment


def run(*arguments, settings=None, code=0, **options):
    env = settings and environment(settings)
    result = CliRunner().invoke(main, list(map(str, arguments)), env=env, **options)
    assert result.exit_code == code, (result.output, result.exception)
    return result


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def test_score_keeps_the_input_order_across_batches():
    events = reviews(2500)
    scored = parsed(run("score", "-", input=lines(events)).stdout)
    assert [one["review_id"] for one in scored] == [event["review_id"] for event in events]
    [last] = starter().score([Review(**events[-1])])
    assert scored[-1]["predicted_stars"] == last.predicted_stars
    assert "user_bias" not in scored[-1]


def test_score_takes_the_reading_options_and_scores_html_as_its_text(write):
    rows = ["Note;Avis", '4,5;"Café &amp; cake were great.<br />We loved it."']
    rows.append('4,5;"Café & cake were great.\nWe loved it."')
    file = write("\n".join(rows).encode("cp1252"))
    columns = ["--column", "stars=Note", "--column", "text=Avis"]
    html, clean = parsed(run("score", file, *columns, "--encoding", "cp1252").stdout)
    assert (html["stars"], html["predicted_stars"]) == (4.5, clean["predicted_stars"])
    assert html["predicted_stars"] > 4
    assert "FIELD=NAME" in run("score", file, "--column", "Note", code=2).stderr


def test_score_writes_what_came_before_a_break(write):
    result = run("score", write(json.dumps(reviews(5))[:-10]), code=1)
    assert len(parsed(result.stdout)) == 4
    assert "breaks after item 4" in result.stderr


def test_ratings_prints_the_best_first_and_keeps_ids_from_driving_the_terminal(write):
    file = write("sku,rating\nlow,1\n\x1b[2Jtop,5\n\x1b[2Jtop,4\n")
    header, top, low = (line.split() for line in run("ratings", file).stdout.splitlines())
    assert header == ["business_id", "count", "raw", "adjusted", "ranking"]
    assert (top[:4], low[0]) == (["\\x1b[2Jtop", "2", "4.50", "4.50"], "low")
    [best] = parsed(run("ratings", file, "--top", 1, "--json").stdout)
    site_mean = round((10 + 100 * starter().prior) / 103, 2)
    assert best["ranking"] == pytest.approx((9 + 5 * site_mean) / 7, abs=0.001)


def test_ratings_follows_dates_and_counts_a_person_once(write):
    rows = ["sku,user_id,rating,created_at", "a,,1,2018-01-01", "a,me,2,2026-01-01"]
    file = write("\n".join([*rows, "a,me,5,2026-01-02"]))

    def adjusted(*options):
        return parsed(run("ratings", file, "--json", *options).stdout)[0]["adjusted"]

    assert adjusted() == round((0.97 + 5) / 1.97, 3)
    assert adjusted("--half-life", 0) == 3
    assert adjusted("--formula", "paper") == 2.667


def test_a_published_file_gives_the_ratings_of_the_file(settings, write, tmp_path):
    def exported(*command):
        out = tmp_path / command[0]
        run(*command, "--out", out, settings=settings)
        return {path.name: sorted(path.read_text().splitlines()) for path in out.iterdir()}

    kept = {"review_id": "kept", "business_id": "alone", "stars": 5}
    gone = {"review_id": "gone", "business_id": "closed", "stars": 1, "created_at": 1_700_000_000}
    file = write(lines([*history(300), kept, gone, {"review_id": "gone", "deleted": True}]))
    with Worker(settings), closing(Client(settings)) as client:
        assert "Published 513 events" in run("publish", file, settings=settings).stdout
        client.wait_until_settled()
        offline = exported("ratings", file)
        assert exported("export") == offline
        assert len(offline["ratings.csv"]) == 27
        assert client.rating("closed") is None

        client.publish(kept | {"stars": 2})
        run("publish", file, settings=settings)
        client.wait_until_settled()
        assert client.rating("alone").raw == 2

        run("publish", "--live", "-", input=lines([kept]), settings=settings)
        client.wait_until_settled()
        assert exported("export") == offline
