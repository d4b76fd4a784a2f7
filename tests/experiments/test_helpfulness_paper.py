import msgspec
import numpy as np
import pytest

from fairstars.events import Review
from offline.findings import NotEnoughData, Report
from offline.findings.page import render
from offline.papers.helpfulness import career, leak, reproduce
from offline.papers.helpfulness.data import gather
from offline.papers.helpfulness.features import NAMES, count, matrix, syllables


@pytest.fixture(scope="module")
def report(reviews, tagger):
    study = reproduce(reviews, lambda: tagger, limit=1000, seed=0)
    return Report(study.title, study.summary, dict(study.findings))


def test_the_eleven_features_of_a_known_text(tagger):
    text = "The plot was better. The book was good."
    counts = count([Review("r", "b", 4, text=text)], tagger)
    [row] = matrix(counts, np.array([4.0]))
    ari = 4.71 * 30 / 8 + 0.5 * 8 / 2 - 21.43
    assert len(NAMES) == 11
    assert row == pytest.approx([0.039, 1, 0, 0, 0, 0, 0, 1, 0, ari, 1 / 8], abs=0.01)


def test_smog_and_fog_count_long_words(tagger):
    counts = count([Review("r", "b", 4, text="The plot was wonderful. The book was good.")], tagger)
    assert counts.smog[0] == pytest.approx(1.043 * 15**0.5 + 3.1291)
    assert counts.fog[0] == pytest.approx(0.4 * (4 + 100 / 8))
    words = {"the": 1, "while": 1, "table": 2, "jumped": 1, "wanted": 2, "readable": 3}
    assert {word: syllables(word) for word in words} == words


def test_every_experiment_runs_and_is_drawn(report):
    assert not [title for title, finding in report.findings.items() if finding.not_run]
    assert render(report).count("<img") == sum(len(f.plots) for f in report.findings.values())


def test_the_planted_effects_are_found(report):
    found = report.as_json()
    baseline, *models = found["models"]["test_figures"]
    assert baseline["paper_mse"] == 0.0847
    assert all(row["mse"] < baseline["mse"] / 2 for row in (models[0], models[1], models[3]))
    assert [row["feature"] for row in found["importances"]["features"][:2]] == ["1 star", "Length"]
    assert "the ratio rises" in found["careers"]["answer"]
    one, two, *_ = found["one_star"]["by_star"]
    assert two["same_text"] - one["same_text"] == pytest.approx(0.4, abs=0.05)


def test_leaked_duplicates_flatter_only_the_leaked_reviews(report):
    clean, *_, half = report.as_json()["duplicates"]["forests"]
    assert clean["leaked_share"] == 0
    assert half["leaked_share"] > 0.5
    assert half["mse"] < 0.7 * half["mse_unseen"]


def test_natural_duplicates_are_measured_and_kept_out_of_the_split(reviews, tagger):
    copies = [
        msgspec.structs.replace(review, review_id=f"copy{i}", text=review.text.replace(" ", "  "))
        for i, review in enumerate(reviews[:100])
    ]
    data = gather(reviews[:120] + copies, lambda: tagger, 1000, 0)
    assert len(data.train) + len(data.test) == 120
    assert not set(data.firsts[data.train]) & set(data.firsts[data.test])
    as_found = leak.leak(data).tables[0].records()[1]
    assert as_found["data"] == "As found"
    assert as_found["leaked_share"] > 0.4


@pytest.mark.parametrize(("field", "cause"), [("created_at", "a date"), ("user_id", "users")])
def test_careers_say_what_they_lack(without, tagger, field, cause):
    with pytest.raises(NotEnoughData, match=cause):
        career.careers(gather(without(field), lambda: tagger, 100, 0))


def test_with_no_votes_it_stops_before_any_download(without):
    with pytest.raises(NotEnoughData, match="5 or more votes"):
        reproduce(without("total_votes"), pytest.fail, 1000, 0)
