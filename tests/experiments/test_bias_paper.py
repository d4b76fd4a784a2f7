import msgspec
import pytest

from offline.findings import Report
from offline.findings.page import render
from offline.papers.bias import preparations, reproduce


def run(reviews, tagger):
    study = reproduce(reviews, lambda: tagger, limit=1000, seed=0)
    return Report(study.title, study.summary, dict(study.findings))


def not_run(report):
    return {title: finding.not_run for title, finding in report.findings.items() if finding.not_run}


@pytest.fixture(scope="module")
def report(reviews, tagger):
    return run(reviews, tagger)


def test_the_four_preparations(tagger):
    words = preparations.raw("The waiters weren\u2019t very friendly, but tacos were amazing")
    assert words[:3] == ["the", "waiters", "weren't"]
    assert preparations.stems(words[3:]) == ["friendli", "taco", "amaz"]
    assert list(preparations.negated(words)) == ["waiter", "not-friendli", "taco", "amaz"]
    assert preparations.adjectives(tagger.tag("The plot was good.")) == ["good"]


def test_every_experiment_runs_and_is_drawn(report):
    assert not not_run(report)
    assert render(report).count("<img") == 10


def test_words_beat_the_commonest_class_and_the_user_id_helps_further(report):
    found = report.as_json()
    for learner, loss in ("perceptron", "error"), ("softmax", "error"), ("linear_svm", "mse"):
        rows = found[learner]["preparations"]
        assert len(rows) == 1 + 4 * 2
        assert rows[-1][f"test_{loss}"] < rows[0][f"test_{loss}"]
    *_, negation, with_user = found["perceptron"]["preparations"]
    assert with_user["test_error"] < negation["test_error"]


def test_the_confusion_matrix_agrees_with_the_error(report):
    softmax = report.as_json()["softmax"]
    right = sum(row[f"predicted_{row['given']}"] for row in softmax["negation"])
    assert 1 - right / 120 == pytest.approx(softmax["preparations"][-2]["test_error"])


def test_a_model_that_has_seen_a_user_hides_their_bias(report):
    unseen, _, seen = report.as_json()["bias"]["spread"]
    assert unseen["users"] == 40
    assert unseen["standard_deviation"] > 0.5
    assert seen["standard_deviation"] < unseen["standard_deviation"]


def test_with_no_users_the_text_experiments_still_run(without, tagger):
    report = run(without("user_id"), tagger)
    assert set(not_run(report)) == {"Learning curves", "Bias"}
    assert "user id is not tried" in report.findings["Softmax"].method


def test_with_one_star_value_nothing_can_be_learnt(reviews, tagger):
    report = run([msgspec.structs.replace(review, stars=5) for review in reviews], tagger)
    assert "different stars" in not_run(report)["Linear SVM"]
