import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairstars.model import Model
from fairstars_app.cli import main
from offline.findings import Finding, Report, Table
from offline.findings.page import render


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def figures(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def not_run(found):
    return {key for key, part in found.items() if isinstance(part, dict) and "not_run" in part}


def test_evaluate_reports_the_models_real_errors(reviews, saved):
    found = figures("evaluate", saved(reviews))
    assert not not_run(found)
    scores = Model.load().score(reviews)
    stars = [(s.stars - s.predicted_stars) ** 2 for s in scores if s.predicted_stars]
    votes = [
        (r.helpful_votes / 100 - s.helpfulness) ** 2 for r, s in zip(reviews, scores, strict=True)
    ]
    assert found["stars"]["figures"][0]["mse"] == pytest.approx(sum(stars) / len(stars), abs=1e-3)
    assert found["helpfulness"]["figures"][0]["mse"] == pytest.approx(sum(votes) / len(votes))
    assert "stars" in [row["input"] for row in found["importances"]["inputs"][:2]]
    orders = {
        row["order"]: row["mean_spearman"] for row in found["ranking_within_a_business"]["orders"]
    }
    assert orders["Longest first"] > 0.3
    assert orders["At random"] == 0


def test_evaluate_uses_the_bias_settings(reviews, saved):
    methods = figures("evaluate", saved(reviews), "--formula", "paper")
    errors = {row["method"]: row["rmse"] for row in methods["does_adjustment_help"]["methods"]}
    assert errors["Fairstars adjusted"] == errors["Paper's rule"] != errors["Raw mean"]


@pytest.mark.parametrize(
    ("fields", "parts"),
    [
        (
            ["helpful_votes", "total_votes"],
            {"helpfulness", "importances", "ranking_within_a_business"},
        ),
        (["created_at"], set()),
        (["user_id"], {"bias", "does_bias_last"}),
    ],
)
def test_only_the_parts_that_lack_data_are_left_out(without, saved, fields, parts):
    assert not_run(figures("evaluate", saved(without(*fields)))) == parts


def test_one_review_is_enough_for_the_star_figures(reviews, saved):
    result = run("evaluate", saved(reviews[:1]))
    assert result.exit_code == 0
    assert "Mean residual" in result.stdout
    assert "Not run: this needs at least 100 reviews" in result.stdout


def test_a_sample_is_stated_and_repeatable(reviews, saved):
    arguments = "evaluate", saved(reviews), "--limit", "150"
    assert "A sample of 150 from 400 reviews" in figures(*arguments)["summary"]
    assert figures(*arguments) == figures(*arguments) != figures(*arguments, "--seed", "1")


def test_the_page_is_self_contained(reviews, saved, tmp_path):
    assert run("evaluate", saved(reviews), "--report", str(tmp_path / "page.html")).exit_code == 0
    page = (tmp_path / "page.html").read_text()
    addresses = re.findall(r'(?:src|href)="(.{1,5})', page)
    assert addresses.count("data:") == 10
    assert set(addresses) == {"data:", "#part"}
    assert "<script" not in page


def test_text_stays_text_on_the_page():
    markup = "<b>bold</b>"
    finding = Finding(markup, [Table(markup, [markup], [[markup]])], answer=markup)
    assert "<b>" not in render(Report(markup, markup, {markup: finding}))


def test_a_bad_page_name_is_refused_before_the_work(reviews, saved, tmp_path):
    path = saved(reviews)
    before = Path(path).read_bytes()
    assert "would overwrite" in run("evaluate", "--report", path, path).stderr
    assert Path(path).read_bytes() == before
    result = run("evaluate", path, "--report", str(tmp_path / "missing" / "page.html"))
    assert (result.exit_code, result.stdout) == (1, "")
    assert "not a writable folder" in result.stderr


def test_reproduce_prints_our_figures_beside_the_papers(reviews, saved, tagger, monkeypatch):
    monkeypatch.setattr("offline.tagger.load_tagger", lambda _: tagger)
    result = run("reproduce", "bias", saved(reviews), "--limit", "150")
    assert result.exit_code == 0
    assert "a test tagger" in " ".join(result.stdout.split())
    assert re.search(r"Negation +yes +[\d.]+ +[\d.]+ +0\.910", result.stdout)


def test_reproduce_names_what_the_file_lacks(without, saved):
    result = run("reproduce", "helpfulness", saved(without("helpful_votes", "total_votes")))
    assert result.exit_code == 1
    assert "5 or more votes" in result.stderr
